// Reads a reply's JSON. A sweep or a comparison can be 100 MB, and has a line for each cell: those are parsed as they come.

const CELLS_FOLLOW = '"cells":[\n';
const LONGEST_TURN = 20; // milliseconds

/** Pieces that have arrived already would otherwise all be parsed in one task. @param {Response} reply */
async function* pieces(reply) {
  const [reader, decoder] = [reply.body?.getReader(), new TextDecoder()];
  let began = performance.now();
  for (let piece; (piece = (await reader?.read())?.value);) {
    yield decoder.decode(piece, { stream: true });
    // The timers of a hidden tab are slow, and nobody is waiting for it.
    if (performance.now() - began < LONGEST_TURN || document.hidden) continue;
    await new Promise((resume) => { setTimeout(resume); });
    began = performance.now();
  }
}

/** @param {Response} reply @returns {Promise<any>} */
export async function readJson(reply) {
  const cells = [];
  let [head, rest] = ["", ""];
  for await (const piece of pieces(reply)) {
    rest += piece;
    if (!head && piece.includes("\n") && rest.includes(CELLS_FOLLOW)) {
      head = rest.slice(0, rest.indexOf(CELLS_FOLLOW) + CELLS_FOLLOW.length);
      rest = rest.slice(head.length);
    }
    const lines = head ? rest.split(",\n") : [rest];
    rest = lines.pop() ?? "";
    cells.push(...lines.map((line) => JSON.parse(line)));
  }
  const body = JSON.parse(head + rest);
  return head ? { ...body, cells: [...cells, ...body.cells] } : body;
}
