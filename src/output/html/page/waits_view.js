// What the threads waited for in the whole run, and who held the locks.
import { bodyOf, byId, duration, grouped, make, makeOneStop, percent, shareCell } from "./elements.js";

const FRAMES_OF_A_PARTY = 12;

/**
 * @param {string} title
 * @param {import("./model.js").Party[]} parties
 * @param {number} whole
 */
function partyList(title, parties, whole) {
    return !parties.length ? [] : [make("h3", "", title), ...parties.map(party => make("p", "party",
        make("b", "", `${percent(party.nanoseconds, whole)} ${party.thread}, ${party.state}: `),
        party.stack.slice(0, FRAMES_OF_A_PARTY).join(" < ")))];
}

/**
 * @param {import("./model.js").Cause} cause
 * @param {number} place
 */
function showCause(cause, place) {
    [...bodyOf("causes").rows].forEach((row, each) => row.classList.toggle("chosen", each === place));
    byId("parties").replaceChildren(...partyList("Who waited", cause.waiters, cause.nanoseconds),
        ...partyList("Who held it meanwhile", cause.holders, cause.nanoseconds));
}

/** @param {import("./model.js").Data} data */
export function startWaits({ waits }) {
    byId("waits").hidden = !waits || !waits.causes.length;
    if (!waits || !waits.causes.length) {
        return;
    }
    const all = waits.running + waits.blocked + waits.runnable;
    byId("waits-status").textContent = `In the whole run: ${percent(waits.running, all)} running, ` +
        `${percent(waits.blocked, all)} blocked, ${percent(waits.runnable, all)} waiting for a CPU. ` +
        "The grey rows may be idle threads.";
    bodyOf("causes").replaceChildren(...waits.causes.map((cause, place) => {
        const button = make("button", "", cause.name);
        button.onclick = () => showCause(cause, place);
        button.title = cause.name;
        return make("tr", cause.is_contention ? "" : "quiet", shareCell(cause.nanoseconds, all),
            ...[duration(cause.nanoseconds), duration(cause.longest), grouped(cause.waits)]
                .map(text => make("td", "", text)),
            make("td", "text", cause.kind), make("td", "wide", button));
    }));
    makeOneStop(bodyOf("causes"));
    showCause(waits.causes[0], 0);
}
