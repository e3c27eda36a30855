// Policies and address lists, and the alerts that they call for.
import { bar, count, date, empty, fill, h, host, number, quiet, span, table, tag } from "./dom.js";

const states = {
  in_force: ["served", "in force"],
  failing: ["would_refuse", "update failed"],
  expiring: ["would_refuse", "expires soon"],
  not_yet_valid: ["refused", "not yet valid"],
  expired: ["refused", "expired"],
};

const secondsBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;

function expiry(policy, now) {
  const left = secondsBetween(now, policy.expires_at);
  return left > 0 ? `expires in ${span(left)}` : `expired ${span(-left)} ago`;
}

function policyCard(policy, now) {
  const [tone, state] = states[policy.state];
  const source = policy.source === "file" ? "from a file" : `fetched ${span(Math.max(secondsBetween(policy.validated_at, now), 0))} ago`;
  const lifetime = secondsBetween(policy.issued_at, policy.expires_at);
  const left = Math.min(secondsBetween(now, policy.expires_at), lifetime);
  return h("li",
    h("p.spread", h("b", host(policy.origin)), tag(tone, state)),
    bar([[tone, Math.round((100 * left) / lifetime)]], 100),
    h("p.spread",
      h("small", [`Revision ${policy.revision}`, source, policy.auto_renew && "renews itself", policy.mode === "monitor" && "monitor mode"].filter(Boolean).join(" · ")),
      Object.assign(h("small", expiry(policy, now)), { title: `${date(policy.issued_at)} to ${date(policy.expires_at)}` })),
    policy.error && h("p.fault", policy.error));
}

export function drawHealth({ policies, policy_count: held, address_lists: lists, now }) {
  fill("health",
    policies.length
      ? h("ul.policies", policies.map((policy) => policyCard(policy, now)))
      : empty("No site holds a policy. One that is fetched arrives with an agent’s first request."),
    held > policies.length && empty(`These are the most urgent of ${number(held)}.`),
    lists.length && table(lists, [
      ["Address list", (list) => [host(list.url), list.error && h("p.fault", list.error)], "path"],
      ["Networks", (list) => count(list.prefixes), "num"],
      ["Age", (list) => (list.prefixes ? span(list.age_seconds) : quiet("not loaded")), "num"],
    ]));
}

// policyAlert says what is wrong with the most urgent policy, if anything is.
export function policyAlert({ policies: [policy] }) {
  const remedy = policy?.source === "file" ? "Run “caddy odexa renew” on its file, or turn on auto_renew." : "Its publisher must issue a new revision.";
  switch (policy?.state) {
    case "expired": return [`The policy of ${host(policy.origin)} has expired.`, `It grants agents nothing. ${remedy}`];
    case "expiring": return [`The policy of ${host(policy.origin)} expires on ${date(policy.expires_at)}.`, remedy];
    case "not_yet_valid": return [`The policy of ${host(policy.origin)} is not in force yet.`, "Correct its issued_at, or this machine’s clock."];
    case "failing": return [`The policy of ${host(policy.origin)} could not be updated.`, "Policy health has the cause."];
  }
}
