// Keeps the page current, and answers the form.
import { drawVerdicts } from "./chart.js";
import { byId, clock, date, fill, h, tag, words } from "./dom.js";
import { drawHealth, policyAlert } from "./health.js";
import { drawCrawlers, drawMonitor, drawPaths, drawRecent, drawRules, toneOf } from "./traffic.js";

// Caddy logs every admin request, so a hidden or paused page makes none.
const refreshMilliseconds = 5000;

let status, timer, paused = false;

async function ask(path) {
  const response = await fetch(path).catch(() => {
    throw new Error("“caddy odexa dashboard” is no longer running");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

function showAlert([headline, advice] = []) {
  fill("alerts", headline && h("p.alert", h("b", headline), " ", advice));
}

function showLink(state) {
  byId("link").className = `state ${state.toLowerCase()}`;
  fill("link", state);
}

function draw() {
  for (const panel of [drawVerdicts, drawCrawlers, drawPaths, drawMonitor, drawHealth, drawRules, drawRecent]) panel(status);
  fill("since", `Counting since ${date(status.since)}, ${clock(status.since, "short")}`);
  fill("registry", status.registry.map(({ token }) => new Option(token)));
  document.querySelector("main").hidden = false;
}

async function refresh() {
  let fault;
  try {
    status = await ask("odexa/status");
  } catch (error) {
    fault = error;
  }
  clearTimeout(timer);
  if (!paused && !document.hidden) timer = setTimeout(refresh, refreshMilliseconds);
  showLink(fault ? "Offline" : paused ? "Paused" : "Live");
  if (fault) {
    const advice = status ? `The figures below are from ${clock(status.now)}.` : "Start the gateway, or give its admin address with --address.";
    showAlert(["The gateway cannot be read.", `${sentence(fault.message)} ${advice}`]);
  } else {
    showAlert(policyAlert(status));
    draw();
  }
}

function explanation(answer) {
  const refused = !answer.forwarded;
  const result = !refused ? "Forwarded." : answer.mode === "monitor" ? `Monitor mode forwards it; enforcing would refuse it with ${answer.status}.` : `Refused with ${answer.status}.`;
  return [
    h("p", tag(toneOf({ ...answer, refused }), words(answer.outcome)), " ", h("b", result), " ", answer.detail),
    h("dl", answer.steps.map(({ step, text }, i) => [step !== answer.steps[i - 1]?.step && h("dt", step), h("dd", text)])),
  ];
}

async function explain(event) {
  event.preventDefault();
  const question = new URLSearchParams(new FormData(event.target));
  // A policy asks only whether there is a query, and Caddy would log a credential in one.
  question.set("url", question.get("url").replace(/#.*/, "").replace(/\?.*/, "?").replace(/^([^/]*\/\/)[^/]*@/, "$1"));
  try {
    fill("explanation", explanation(await ask(`odexa/explain?${question}`)));
  } catch (error) {
    fill("explanation", h("p.fault", sentence(error.message)));
  }
}

byId("explain").addEventListener("submit", explain);
for (const id of ["range", "with-visitors", "kind"]) byId(id).addEventListener("change", draw);
byId("pause").addEventListener("click", () => {
  paused = !paused;
  fill("pause", paused ? "Resume" : "Pause");
  refresh();
});
document.addEventListener("visibilitychange", () => !paused && !document.hidden && refresh());
refresh();
