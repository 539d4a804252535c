// Turns output into the text that a terminal would be left showing.

/* eslint-disable no-control-regex -- control characters are what this file looks for. */

const ESCAPES = new RegExp(
  [
    /\x1b\[[0-?]*[ -/]*[@-~]?/, // colours and movement
    /\x1b[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?/, // titles, links and other strings
    /\x1b[ -/]*[0-~]?/, // character sets, the keypad, the saved cursor
    /[\x00-\x07\x0b\x0c\x0e-\x1f\x7f-\x9f]/,
  ]
    .map((part) => part.source)
    .join("|"),
  "g",
);

/** @param {string} line */
function applyBackspaces(line) {
  const shown = [];
  let column = 0;

  for (const character of line) {
    if (character === "\b") column = Math.max(column - 1, 0);
    else shown[column++] = character;
  }
  return shown.join("");
}

/**
 * Of a line that was written again and again, the last version alone is kept.
 * @param {string} output
 */
export function plainOutput(output) {
  return output
    .replace(ESCAPES, "")
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .map((line) => (line.includes("\b") ? applyBackspaces(line) : line))
    .join("\n");
}
