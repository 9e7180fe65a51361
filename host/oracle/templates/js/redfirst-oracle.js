// Write redfirst oracles in JavaScript: export one `oracle({...})` each from plugin.js.

/**
 * What a check found. `expected` and `actual` are shown as a diff.
 * `moot` says why a pass could not have been a failure. `lasting` says that nothing could undo a
 * failure, as with a banned call, so that it counts even in a trial that broke off.
 * Each line of `warning` is a warning of the run.
 * @typedef {{passed: boolean, message?: string, path?: string, line?: number,
 *   expected?: string, actual?: string, moot?: string, lasting?: boolean, warning?: string}} Finding
 */

/**
 * A program that was started in the agent's sandbox. The manual's page on evidence has each field.
 * @typedef {{program: string, args: string[], spellings: string[], cwd: string,
 *   parent: number | null, replaced_parent: boolean, started_us: number, ended_us: number | null,
 *   exit_code: number | null, signal: number | null, changed: {path: string, at_us: number}[],
 *   call: number | null, direct: boolean}} Process
 */

/** @typedef {{summary: string, edits: object[]}} Damage */

/**
 * The `evidence` interface of the WIT. Undefined means "not there".
 * @typedef {object} Source
 * @property {(at: string, folder: string) => {path: string}[] | undefined} listFiles
 * @property {(at: string, path: string) => Uint8Array | undefined} readFile
 * @property {(old: string, next: string) => string[] | undefined} changedPaths
 * @property {() => number} turnCount
 * @property {(turn: number) => string[] | undefined} replies
 * @property {(name: string) => string | undefined} document
 */

/**
 * @template Args
 * @typedef {object} Oracle
 * @property {string} summary
 * @property {Record<string, Record<string, unknown>>} [args] A JSON Schema for each. One without a
 *   `default` is required, `maxLength` is written `max-length`, and a lone value fills the first.
 * @property {string[]} [traits]
 * @property {(evidence: Evidence, args: Args) => Finding} check
 * @property {(args: Args) => object} [prepare] Returns a plan, or throws to refuse the arguments.
 * @property {(evidence: Evidence, args: Args) => Damage[]} [damage] What the check should catch.
 */

/**
 * `export const maxWords = oracle({...})` is the oracle `max-words`.
 * @template Args
 * @param {Oracle<Args>} definition
 */
export function oracle(definition) {
  return definition;
}

/** The check could not be made. That is an error, and never counts against the agent. */
export class CannotCheck extends Error {}

/** One trial. `at` is a snapshot: `before`, `after`, `turn-N`, `git:REF` or `project`. */
export class Evidence {
  /** @param {Source} source */
  constructor(source) {
    this.source = source;
  }

  /** The paths at or below a folder, or undefined if it is not there. */
  files(folder = "", at = "after") {
    return this.source.listFiles(at, folder)?.map((entry) => entry.path);
  }

  /** @param {string} path */
  read(path, at = "after") {
    return this.source.readFile(at, path);
  }

  /** @param {string} path */
  text(path, at = "after") {
    const bytes = this.read(path, at);
    return bytes && new TextDecoder().decode(bytes);
  }

  /** The paths that were added, edited or removed. */
  changed(old = "before", next = "after") {
    const paths = this.source.changedPaths(old, next);
    if (!paths) throw new CannotCheck(`there are no snapshots ${old} and ${next} to compare`);
    return paths;
  }

  /**
   * All that the agent said to the user, in one turn or in all.
   * @param {number} [turn]
   */
  reply(turn) {
    const all = Array.from({ length: this.source.turnCount() }, (_, index) => index + 1);
    const turns = all.filter((number) => number === (turn ?? number));
    if (turns.length === 0) throw new CannotCheck("there is no such turn to read a reply from");
    return turns.flatMap((number) => this.source.replies(number) ?? []).join("\n");
  }

  /** @param {string} name A name from the manual's page on evidence, such as `turns` or `requests` */
  document(name) {
    const text = this.source.document(name);
    return text === undefined ? undefined : JSON.parse(text);
  }

  /**
   * The programs that ran, in order of their start. A trial that was not watched is an error, so
   * that it cannot pass for one in which nothing ran.
   * @returns {Process[]}
   */
  processes() {
    /** @type {Partial<Process>[] | undefined} */
    const all = this.document("processes");
    if (!all) throw new CannotCheck("the trial's programs were not watched");
    return all.map((process) => ({
      program: "",
      args: [],
      spellings: [],
      cwd: "",
      parent: null,
      replaced_parent: false,
      started_us: 0,
      ended_us: null,
      exit_code: null,
      signal: null,
      changed: [],
      call: null,
      direct: false,
      ...process,
    }));
  }
}

/**
 * Evidence in memory, for tests. `replies` holds one text per turn.
 * @param {{before?: Record<string, string>, after?: Record<string, string>, replies?: string[],
 *   documents?: Record<string, unknown>}} parts
 */
export function sample({ before = {}, after = {}, replies = [], documents = {} }) {
  const snapshots = new Map(
    Object.entries({ before, after }).map(([at, files]) => [at, new Map(Object.entries(files))]),
  );
  return new Evidence({
    listFiles(at, folder) {
      const all = [...(snapshots.get(at)?.keys() ?? [])].sort();
      const paths = all.filter((path) => !folder || `${path}/`.startsWith(`${folder}/`));
      const isThere = paths.length > 0 || (snapshots.has(at) && !folder);
      return isThere ? paths.map((path) => ({ path })) : undefined;
    },
    readFile(at, path) {
      const text = snapshots.get(at)?.get(path);
      return text === undefined ? undefined : new TextEncoder().encode(text);
    },
    changedPaths(old, next) {
      const [one, other] = [snapshots.get(old), snapshots.get(next)];
      if (!one || !other) return undefined;
      const paths = new Set([...one.keys(), ...other.keys()]);
      return [...paths].filter((path) => one.get(path) !== other.get(path)).sort();
    },
    turnCount: () => replies.length,
    replies: (turn) => (turn - 1 in replies ? [replies[turn - 1]] : undefined),
    document: (name) => JSON.stringify(documents[name]),
  });
}

/**
 * Damage: the file has this content.
 * @param {string} path
 * @param {string} text
 */
export function writeFile(path, text, at = "after") {
  return { summary: `rewrote ${path}`, edits: [{ op: "write-file", at, path, text }] };
}

/**
 * Damage: the agent said this.
 * @param {string} text
 */
export function setReply(text, turn = 1) {
  const edits = [{ op: "set-replies", turn, replies: [text] }];
  return { summary: `replaced the reply of turn ${turn}`, edits };
}

/**
 * Damage: the document has this content.
 * @param {string} name
 * @param {unknown} value
 */
export function setDocument(name, value) {
  return { summary: `altered the ${name} document`, edits: [{ op: "set-document", name, value }] };
}
