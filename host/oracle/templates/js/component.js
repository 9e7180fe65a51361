// Exports the oracles of plugin.js as a component. There is nothing to edit here.

// @ts-expect-error -- the host supplies this module
import * as source from "redfirst:oracle/evidence@1.0.0";

import * as plugin from "./plugin.js";
import { CannotCheck, Evidence } from "./redfirst-oracle.js";

/** @typedef {import("./redfirst-oracle.js").Oracle<any>} Oracle */

/** @param {string} name */
const kebab = (name) => name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);

const evidence = new Evidence({ ...source });

/** @type {Record<string, Oracle>} */
const oracles = Object.fromEntries(
  Object.entries(plugin)
    .filter(([, exported]) => typeof exported?.check === "function")
    .map(([name, oracle]) => [kebab(name), oracle]),
);

/** @param {Oracle} oracle */
function schema({ args = {} }) {
  const entries = Object.entries(args).map(([key, rules]) => ({ key: kebab(key), rules }));
  return {
    type: "object",
    properties: Object.fromEntries(entries.map(({ key, rules }) => [key, rules])),
    required: entries.filter(({ rules }) => !("default" in rules)).map(({ key }) => key),
    additionalProperties: false,
    "x-shorthand": entries[0]?.key,
  };
}

/**
 * @param {string} name
 * @param {string} text
 */
function parse(name, text) {
  const given = JSON.parse(text);
  const declared = Object.entries(oracles[name].args ?? {});
  return Object.fromEntries(declared.map(([key, it]) => [key, given[kebab(key)] ?? it.default]));
}

/**
 * A thrown string becomes the `error` of a result.
 * @param {unknown} error
 */
function asText(error) {
  const isBug = error instanceof Error && !(error instanceof CannotCheck);
  return isBug ? `${error}\n${error.stack}` : `${error instanceof Error ? error.message : error}`;
}

export const checks = {
  describe: () =>
    Object.entries(oracles).map(([name, oracle]) => ({
      name,
      summary: oracle.summary,
      argsSchema: JSON.stringify(schema(oracle)),
    })),

  /** @type {(name: string, args: string) => object} */
  check(name, args) {
    try {
      const { passed, message = "", ...details } = oracles[name].check(evidence, parse(name, args));
      // Anything else that is truthy, such as a message in the wrong place, must not pass.
      if (typeof passed !== "boolean") {
        throw new CannotCheck(`${name} gave \`passed\` as ${passed}, which is not true or false`);
      }
      return { passed, message, details: JSON.stringify(details) };
    } catch (error) {
      throw asText(error);
    }
  },
};

export const planning = {
  /** @type {(name: string, args: string) => string} */
  prepare(name, args) {
    try {
      const oracle = oracles[name];
      return JSON.stringify({ traits: oracle.traits, ...oracle.prepare?.(parse(name, args)) });
    } catch (error) {
      throw error instanceof Error ? error.message : `${error}`;
    }
  },
};

export const proof = {
  /** @type {(name: string, args: string) => string[]} */
  damage: (name, args) =>
    (oracles[name].damage?.(evidence, parse(name, args)) ?? []).map((one) => JSON.stringify(one)),
};
