// Prints the path of this platform's binary, or says why there is none.
"use strict";

const { readFileSync } = require("node:fs");

/** @type {{version: string, optionalDependencies: Record<string, string>}} */
const launcher = JSON.parse(readFileSync(`${__dirname}/package.json`, "utf8"));
const platform = `${process.platform}-${process.arch}`;
const name = `redfirst-${platform}`;

try {
  console.log(require.resolve(`${name}/bin/redfirst`));
} catch {
  console.error(
    name in launcher.optionalDependencies
      ? `error: the package ${name}, which holds redfirst's binary, is not installed.\n` +
          "npm leaves it out under --omit=optional, and node_modules from another platform lacks it.\n" +
          `Install ${name} ${launcher.version} beside redfirst.`
      : `error: redfirst has no binary for ${platform}. It runs on Linux and macOS, on x64 and arm64.`,
  );
  process.exitCode = 2;
}
