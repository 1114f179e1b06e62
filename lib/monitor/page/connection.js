// The page's connection to simrun. The status arrives as a stream, because a browser slows the
// timers of a tab in the background but not its reads.

const retryAfter = 250, silenceLimit = 5000; // Milliseconds. The server writes every second.
const headers = { Authorization: "Bearer " + location.hash.slice(1) };
const tab = Math.random().toString(36).slice(2);

export const isOver = state => ["finished", "stopped", "failed"].includes(state?.status);

// steer sends an order, and returns why it was refused, or "".
export async function steer(order) {
  try {
    const response = await fetch("steer", { method: "POST", headers, body: JSON.stringify(order) });
    return response.ok ? "" : await response.text();
  } catch {
    return "simrun does not answer.";
  }
}

// release tells simrun that it need not wait for this tab before it exits.
function release() {
  fetch("release?tab=" + tab, { method: "POST", headers, keepalive: true }).catch(() => {});
}

async function readLines(body, onLine, onData) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    onData();
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    const newest = lines.findLast(line => line);
    if (newest) onLine(newest);
  }
}

// follow calls onState with each new status, onLoss while there is no connection, and onRefusal if the token is wrong.
export async function follow({ onState, onLoss, onRefusal }) {
  addEventListener("pagehide", release);
  let state;
  for (;;) {
    const abort = new AbortController();
    let watchdog;
    const expectData = () => {
      clearTimeout(watchdog);
      // In two steps, so that a tab which wakes from sleep first reads what has arrived.
      watchdog = setTimeout(() => watchdog = setTimeout(() => abort.abort(), silenceLimit / 2), silenceLimit / 2);
    };
    try {
      expectData();
      const response = await fetch("state?tab=" + tab, { headers, signal: abort.signal });
      if (!response.ok) return onRefusal(await response.text());
      await readLines(response.body, line => {
        state = JSON.parse(line);
        onState(state);
        if (isOver(state)) release();
      }, expectData);
    } catch {
      if (isOver(state)) return;
      onLoss();
    } finally {
      clearTimeout(watchdog);
    }
    await new Promise(resolve => setTimeout(resolve, retryAfter));
  }
}
