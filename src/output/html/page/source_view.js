// The source of the chosen function, with each line's share of the selected samples.
import { amountText, byId, make, shareCell } from "./elements.js";

/**
 * A real function has its own source. An inlined one has a part of that of each function that it is in.
 * @param {import("./model.js").Source[]} sources
 */
export function sourcesByLabel(sources) {
    /** @type {Map<number, Set<import("./model.js").Source>>} */
    const byLabel = new Map();
    sources.forEach(source => source.instructions.forEach(({ labels }) =>
        labels.forEach(label => byLabel.set(label, (byLabel.get(label) || new Set()).add(source)))));
    return byLabel;
}

/**
 * @typedef {{path: string, isOwn: boolean, texts: Map<number, string>, weights: Map<number, number>,
 *     hottest: number}} Listing `hottest` is the most weight that a line of the function's own has
 */

/**
 * The chosen function's weight by file and line. A line includes the code that was inlined there.
 * @param {import("./model.js").Model} model
 * @param {Set<import("./model.js").Source>} sources
 */
function weighLines(model, sources) {
    /** @type {Map<string, Listing>} */
    const listings = new Map();
    let whole = 0;
    for (const { files, instructions } of sources) {
        const listingOfFile = files.map(({ path, lines }) => {
            const listing = listings.get(path) ||
                { path, isOwn: false, texts: new Map(), weights: new Map(), hottest: 0 };
            lines.forEach(([number, text]) => listing.texts.set(number, text));
            listings.set(path, listing);
            return listing;
        });
        for (const { series, labels, places } of instructions.filter(each => each.labels.includes(model.chosen))) {
            // Both lists end with the real function.
            const inside = places.slice(0, places.length - (labels.length - 1 - labels.lastIndexOf(model.chosen)));
            whole += model.seriesWeight[series];
            inside.forEach(([file, line], index) => {
                const listing = listingOfFile[file];
                if (listing && !inside.slice(index + 1).some(place => place[0] === file && place[1] === line)) {
                    const weight = (listing.weights.get(line) || 0) + model.seriesWeight[series];
                    const isOwn = index === inside.length - 1;
                    listing.weights.set(line, weight);
                    listing.isOwn = listing.isOwn || isOwn;
                    listing.hottest = Math.max(listing.hottest, isOwn ? weight : 0);
                }
            });
        }
    }
    return { whole, listings: [...listings.values()].filter(listing => listing.weights.size) };
}

/**
 * @param {Listing} listing
 * @param {number} whole
 */
function listingOf({ path, isOwn, texts, weights, hottest }, whole) {
    const most = hottest || [...weights.values()].reduce((a, b) => Math.max(a, b), 0), body = make("tbody", "");
    [...texts].sort((a, b) => a[0] - b[0]).forEach(([number, text], index) => {
        const weight = weights.get(number) || 0;
        const row = make("tr", "", shareCell(weight, whole), make("td", "number", String(number)),
            make("td", "wide", text));
        row.classList.toggle("after-gap", index > 0 && !texts.has(number - 1));
        row.classList.toggle("hottest", weight > 0 && weight === most);
        body.append(row);
    });
    const heading = make("h3", "", isOwn ? path : `Inlined from ${path}`);
    return make("div", "", heading, make("table", "", body));
}

/**
 * @param {import("./model.js").Model} model
 * @param {Set<import("./model.js").Source> | undefined} sources
 */
function drawSource(model, sources) {
    const listing = byId("listing");
    listing.hidden = !sources;
    if (!sources) {
        byId("source-status").textContent = "None for this function. The table marks those that have it.";
        return;
    }
    const { whole, listings } = weighLines(model, sources);
    byId("source-status").textContent =
        `Shares of the ${amountText(whole, model.event)} in ${model.data.labels[model.chosen].shown}`;
    listing.replaceChildren(...listings.sort((a, b) => Number(b.isOwn) - Number(a.isOwn))
        .map(each => listingOf(each, whole)));
    const hottest = listing.querySelector(".hottest");
    listing.scrollTop = 0;
    if (hottest) {
        listing.scrollTop = hottest.getBoundingClientRect().top - listing.getBoundingClientRect().top -
            listing.clientHeight / 2;
    }
}

/**
 * @param {import("./model.js").Model} model
 * @param {Map<number, Set<import("./model.js").Source>>} sources by label
 */
export function startSource(model, sources) {
    byId("source").hidden = !sources.size;
    model.on(["samples", "function"], () => drawSource(model, sources.get(model.chosen)));
}
