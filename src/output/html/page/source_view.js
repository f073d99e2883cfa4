// The source of the chosen function, with each line's share of the selected samples.
import { byId, make, shareCell, weightText } from "./elements.js";

/**
 * A real function has its own source. An inlined one has that of the hottest function that it is in.
 * @param {import("./model.js").Source[]} sources the hottest first
 */
export function sourcesByLabel(sources) {
    /** @type {Map<number, import("./model.js").Source>} */
    const byLabel = new Map();
    sources.forEach(source => source.instructions.forEach(({ labels }) =>
        labels.forEach(label => byLabel.has(label) || byLabel.set(label, source))));
    return byLabel;
}

/**
 * For each file, the weight by line. It includes the code that was inlined at the line.
 * @param {import("./model.js").Model} model
 * @param {import("./model.js").Source} source
 */
function weighLines(model, source) {
    const files = source.files.map(() => /** @type {Map<number, number>} */ (new Map()));
    for (const { series, places } of source.instructions) {
        places.forEach(([file, line], index) => {
            if (places.findIndex(place => place[0] === file && place[1] === line) === index) {
                files[file].set(line, (files[file].get(line) || 0) + model.seriesWeight[series]);
            }
        });
    }
    return files;
}

/**
 * @param {import("./model.js").SourceFile} file
 * @param {Map<number, number>} weights
 * @param {number} whole
 */
function listingOf(file, weights, whole) {
    const most = [...weights.values()].reduce((a, b) => Math.max(a, b), 0), body = make("tbody", "");
    file.lines.forEach(([number, text], index) => {
        const weight = weights.get(number) || 0;
        const row = make("tr", "", shareCell(weight, whole), make("td", "number", String(number)),
            make("td", "wide", text));
        row.classList.toggle("after-gap", index > 0 && file.lines[index - 1][0] !== number - 1);
        row.classList.toggle("hottest", weight > 0 && weight === most);
        body.append(row);
    });
    const heading = make("h3", "", file.isOwn ? file.path : `Inlined from ${file.path}`);
    return make("div", "", heading, make("table", "", body));
}

/**
 * @param {import("./model.js").Model} model
 * @param {import("./model.js").Source | undefined} source
 */
function drawSource(model, source) {
    const listing = byId("listing");
    listing.hidden = !source;
    if (!source) {
        byId("source-status").textContent = "None for this function. The table marks those that have it.";
        return;
    }
    const weights = weighLines(model, source), labels = source.instructions[0].labels;
    const whole = source.instructions.reduce((sum, { series }) => sum + model.seriesWeight[series], 0);
    const order = [...source.files.keys()].sort((a, b) => source.files[b].isOwn - source.files[a].isOwn);
    byId("source-status").textContent =
        `Shares of the ${weightText(whole, model.event)} in ${model.data.labels[labels[labels.length - 1]].brief}`;
    listing.replaceChildren(...order.map(file => listingOf(source.files[file], weights[file], whole)));
    const hottest = listing.querySelector(".hottest");
    listing.scrollTop = 0;
    if (hottest) {
        listing.scrollTop = hottest.getBoundingClientRect().top - listing.getBoundingClientRect().top -
            listing.clientHeight / 2;
    }
}

/**
 * @param {import("./model.js").Model} model
 * @param {Map<number, import("./model.js").Source>} sources by label
 */
export function startSource(model, sources) {
    byId("source").hidden = !sources.size;
    model.on(["samples", "function"], () => drawSource(model, sources.get(model.chosen)));
}
