// A plugin for OpenCode, which reports no call of a sub-agent. The gateway sees those calls, but not
// whether they succeeded. This says so, as OpenCode does for the calls of the main conversation.
// It also names each compaction's summary, which OpenCode sends like a reply.

import process from "node:process";

/**
 * @typedef {{status: string, input?: object, title?: string, output?: string, error?: string, metadata?: object}} State
 * @typedef {{type: string, sessionID: string, callID: string, tool: string, state: State}} Part
 * @typedef {{type: string, properties: {info?: {id: string, parentID?: string, summary?: unknown}, part?: Part}}} Event
 */

/**
 * @param {string} method
 * @param {object} params
 */
const notify = (method, params) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method, params })}\n`);

export const Redfirst = async () => {
  /** @type {Set<string>} */
  const subagents = new Set();
  return {
    /** @param {{event: Event}} happening */
    event: async ({ event }) => {
      const { info, part } = event.properties;
      if (event.type === "session.created" && info?.parentID) subagents.add(info.id);
      if (event.type === "message.updated" && info?.summary === true) notify("_redfirst/summary", { messageId: info.id });
      if (part?.type !== "tool" || !subagents.has(part.sessionID)) return;
      const { status, input, title, output, error, metadata } = part.state;
      if (status !== "completed" && status !== "error") return;
      const update = {
        sessionUpdate: "tool_call_update",
        toolCallId: part.callID,
        name: part.tool,
        title,
        status: status === "error" ? "failed" : status,
        rawInput: input,
        rawOutput: { output, error, metadata },
      };
      notify("session/update", { sessionId: part.sessionID, update });
    },
  };
};
