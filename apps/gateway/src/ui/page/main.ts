import { showChart, showTotals } from './chart.js';
import { fill, part } from './dom.js';
import type { Snapshot } from './snapshot.js';
import { showTables } from './tables.js';

const REFRESH_MS = 2000;
const TIMEOUT_MS = 10_000;
/** In session storage, so that the key ends with the tab. */
const KEY = 'telltale-master-key';

async function refresh(): Promise<void> {
  try {
    const key = sessionStorage.getItem(KEY);
    const response = await fetch('ui/state', {
      headers: key ? { authorization: `Bearer ${key}` } : {},
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    if (response.status === 401 || response.status === 403) return askForKey(key !== null);
    if (response.ok) show((await response.json()) as Snapshot);
    setLive(response.ok);
  } catch {
    setLive(false);
  }
  setTimeout(() => void refresh(), REFRESH_MS);
}

function show(snapshot: Snapshot): void {
  part('board').hidden = false;
  fill('replica', `One replica: ${snapshot.replica} · ${snapshot.version}`);
  showTotals(snapshot);
  showChart(snapshot);
  showTables(snapshot);
}

function setLive(isLive: boolean): void {
  part('live').className = isLive ? 'dot repaired' : 'dot failed';
  fill('live', isLive ? 'live' : 'the gateway does not answer');
}

function askForKey(wasWrong: boolean): void {
  sessionStorage.removeItem(KEY);
  part('board').hidden = true;
  part('sign-in').hidden = false;
  part('wrong-key').hidden = !wasWrong;
  fill('live');
  part('key').focus();
}

part('sign-in').addEventListener('submit', (event) => {
  event.preventDefault();
  sessionStorage.setItem(KEY, part<HTMLInputElement>('key').value.trim());
  part<HTMLFormElement>('sign-in').reset();
  part('sign-in').hidden = true;
  void refresh();
});

void refresh();
