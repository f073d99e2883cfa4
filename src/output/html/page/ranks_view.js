// How unevenly the ranks of a merged summary share the work.
import { bodyOf, byId, counted, extent, make, percent, weightText } from "./elements.js";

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

/** @param {import("./model.js").Model} model */
function drawRanks(model) {
    const imbalance = model.event.imbalance, names = model.data.about.ranks || [];
    /** @param {number} weight */
    const text = weight => weightText(weight, model.event);

    byId("ranks").hidden = !imbalance;
    if (!imbalance) {
        return;
    }
    const all = imbalance.all;
    byId("ranks-verdict").textContent = `The slowest is ${names[all.slowest]}: ${text(all.most)}, which is ` +
        `${percent(all.most - all.mean, all.mean)} above the mean of ${text(all.mean)} (dashed).`;
    byId("rank-bars").style.setProperty("--mean", extent(all.mean, all.most));
    byId("rank-bars").replaceChildren(...rankBars(imbalance, names, text));
    bodyOf("uneven").replaceChildren(...imbalance.functions.map(spread => {
        const { mean, deviation, least, most } = spread;
        const figures = [Math.max(most - mean, 0), mean, deviation, least, most];
        const name = make("td", "wide", spread.name);
        name.title = `${spread.name} in ${spread.binary}`;
        return make("tr", "", name, ...figures.map(figure => make("td", "", text(figure))),
            make("td", "text", names[spread.slowest]));
    }));
}

/** @param {import("./model.js").Model} model */
export function startRanks(model) {
    model.on(["samples"], () => drawRanks(model));
}
