// How unevenly the ranks of a merged summary share the work.
import { bodyOf, byId, counted, duration, extent, make, makeOneStop, percent, weightText } from "./elements.js";
import { nameCell } from "./functions_view.js";

const SLOWEST_SHOWN = 12, FASTEST_SHOWN = 4;

/**
 * @param {import("./model.js").Imbalance} imbalance
 * @param {string[]} names
 * @param {(weight: number) => string} text
 */
function rankBars({ all, weights }, names, text) {
    const order = [...weights.keys()].sort((a, b) => weights[b] - weights[a] || a - b);
    const leftOut = order.length - SLOWEST_SHOWN - FASTEST_SHOWN;
    /** @param {number} rank */
    const bar = rank => {
        const track = make("span", rank === all.slowest ? "track slowest" : "track");
        track.style.setProperty("--share", extent(weights[rank], all.most));
        return [make("span", "", names[rank]), track, make("span", "", text(weights[rank]))];
    };
    return leftOut <= 0 ? order.flatMap(bar) : [
        ...order.slice(0, SLOWEST_SHOWN).flatMap(bar),
        make("span", "gap quiet", `${counted(leftOut, "rank")} in between`),
        ...order.slice(-FASTEST_SHOWN).flatMap(bar),
    ];
}

/**
 * @param {import("./model.js").Spread} spread
 * @param {number} whole
 */
function spreadCell({ least, mean, most }, whole) {
    const bar = make("div", "");
    bar.style.cssText =
        `--least:${extent(least, whole)};--most:${extent(most, whole)};--mean:${extent(mean - least, most - least)}`;
    return make("td", "spread", bar);
}

/**
 * Code without a symbol has no label of that name, and so cannot be chosen.
 * @param {import("./model.js").Model} model
 * @param {import("./model.js").Spread} spread
 */
function functionCell(model, { name, binary }) {
    const label = model.data.labels.findIndex(each =>
        each.name === name && each.binary === binary && each.kind !== "inlined");
    const cell = label < 0 ? make("td", "wide", `${name} in ${binary}`) : nameCell(model, label);
    cell.onclick = () => label < 0 || byId("details").scrollIntoView({ block: "center" });
    return cell;
}

/**
 * Ranks that spin while they wait all have the same total, so the most uneven function says more than that does.
 * @param {import("./model.js").Imbalance} imbalance
 * @param {string[]} names
 * @param {(weight: number) => string} text
 */
function verdictOf({ all, functions: [first] }, names, text) {
    const total = all.most === all.least ? `Every rank has ${text(all.most)}.` :
        `The busiest is ${names[all.slowest]} with ${text(all.most)}, ` +
        `${percent(all.most - all.mean, all.mean)} above the mean of ${text(all.mean)} (dashed).`;
    return !first || first.most === first.least ? total : `${total} Most uneven: ${first.name}, ` +
        `where ${names[first.slowest]} has ${text(first.most)} and the mean is ${text(first.mean)}.`;
}

/** @param {import("./model.js").Data} data */
function drawParts({ parts = [], awaited_rank: awaited }) {
    const colours = new Map([["computing", "#f6a04f"], ["waiting for a CPU", "#f0a3c0"], ["other waits", "#c3a6ea"]]);
    const shown = parts.filter((each, place) => place < SLOWEST_SHOWN + FASTEST_SHOWN || each.rank === awaited);
    const whole = Math.max(...shown.map(each => Object.values(each.nanoseconds).reduce((sum, time) => sum + time, 0)));
    byId("rank-parts").replaceChildren(...shown.flatMap(({ rank, nanoseconds }) => [
        make("span", "", rank === null ? "no rank" : `rank ${rank}`),
        make("span", "parts", ...Object.entries(nanoseconds).reverse().map(([name, time]) => {
            const part = make("span", "", name);
            part.title = `${name}: ${duration(time)}`;
            part.style.width = extent(time, whole);
            part.style.background = colours.get(name) || (name.startsWith("MPI") ? "#8cc2ed" : "#d5d9e0");
            return part;
        })),
    ]));
}

/** @param {import("./model.js").Model} model */
function drawRanks(model) {
    const imbalance = model.event.imbalance, names = model.data.about.ranks || [];
    /** @param {number} weight */
    const text = weight => weightText(weight, model.event);

    byId("ranks").hidden = !imbalance;
    if (!imbalance) {
        return;
    }
    const { all, functions } = imbalance, whole = Math.max(...functions.map(spread => spread.most));
    const verdict = model.data.verdict || verdictOf(imbalance, names, text);
    const named = model.data.labels.find(({ name, shown }) => shown !== name && verdict.includes(name));
    byId("ranks-verdict").textContent = named ? verdict.split(named.name).join(named.shown) : verdict;
    byId("ranks-verdict").title = verdict;
    byId("rank-bars").style.setProperty("--mean", extent(all.mean, all.most));
    byId("rank-bars").replaceChildren(...rankBars(imbalance, names, text));
    bodyOf("uneven").replaceChildren(...functions.map(spread => {
        const { mean, deviation, least, most } = spread;
        const figures = [Math.max(most - mean, 0), mean, deviation, least, most];
        return make("tr", "", functionCell(model, spread), ...figures.map(figure => make("td", "", text(figure))),
            make("td", "text", names[spread.slowest]), spreadCell(spread, whole));
    }));
    makeOneStop(bodyOf("uneven"));
}

/** @param {import("./model.js").Model} model */
export function startRanks(model) {
    drawParts(model.data);
    model.on(["samples"], () => drawRanks(model));
}
