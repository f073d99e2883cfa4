// The flame graph of the selection. Only boxes that are wide enough to see become elements.
import { amountText, byId, counted, extent, make, onKeys, percent, signed, weightText } from "./elements.js";
import { nameParts } from "./names.js";

const ROW_HEIGHT = 18, CHARACTER_WIDTH = 6.7, LEAST_PIXELS = 2, MOST_BOXES = 4000;

// As in `flame --diff`: a smaller change in share never gets the full colour, so that two like runs look alike.
const LEAST_FULL_CHANGE = 0.05;

/** @param {number} strength from -1 to 1 */
function changeColour(strength) {
    return `color-mix(in srgb, ${strength > 0 ? "#f2634b" : "#4f9ce8"} ${100 * Math.abs(strength)}%, #e8e5e0)`;
}

/**
 * The longest form of the name that fits.
 * @param {import("./model.js").Label} label
 * @param {number} pixels
 */
function captionOf(label, pixels) {
    const columns = (pixels - 4) / CHARACTER_WIDTH;
    return columns < 3 ? "" : [label.name, label.brief].find(text => text.length <= columns) || label.tail;
}

class FlameGraph {
    /** @param {import("./model.js").Model} model */
    constructor(model) {
        this.model = model;
        this.graph = byId("flame");
        /** @type {Map<number, HTMLElement>} by node, parents first and left to right */
        this.boxes = new Map();
        this.cursor = 0;
        this.rows = 1;
        this.fullChange = LEAST_FULL_CHANGE;
    }

    /**
     * Of the node's share, in a comparison.
     * @param {number} node
     */
    changeOf(node) {
        const { before, nodeWeight, weight } = this.model;
        return before ? nodeWeight[node] / weight - before.nodeWeight[node] / before.weight : 0;
    }

    /**
     * The zoomed node and its descendants of at least that weight, each with the weight to its left.
     * @param {number} least
     */
    layOut(least) {
        const { zoom, end, nodeWeight, depth } = this.model, placed = [], nextLeft = [];
        nextLeft[depth[zoom]] = 0;
        for (let node = zoom; node < end[zoom];) {
            /** @type {number} */
            const left = nextLeft[depth[node]];
            nextLeft[depth[node]] += nodeWeight[node];
            nextLeft[depth[node] + 1] = left;
            if (nodeWeight[node] && nodeWeight[node] >= least) {
                placed.push({ node: node++, left });
            } else {
                node = end[node];
            }
        }
        return placed;
    }

    /**
     * @param {number} node
     * @param {number} left
     * @param {number} width both as parts of 1
     * @param {number} pixels of the whole graph
     */
    addBox(node, left, width, pixels) {
        const { data, label, depth, zoom } = this.model, look = data.labels[label[node]];
        const box = make("div", node < zoom ? "ancestor" : "", captionOf(look, width * pixels));
        const colour = this.model.before ? changeColour(this.changeOf(node) / this.fullChange) : look.colour;
        box.title = look.name;
        box.style.cssText = `left:${extent(left, 1)};width:${extent(width, 1)};` +
            `bottom:${depth[node] * ROW_HEIGHT}px;--colour:${colour}`;
        box.dataset.node = String(node);
        this.boxes.set(node, box);
    }

    draw() {
        const { zoom, parent, depth, nodeWeight } = this.model, whole = nodeWeight[zoom];
        const pixels = this.graph.clientWidth || 1, scroller = byId("flame-scroller"), ancestors = [];
        let least = whole * LEAST_PIXELS / pixels, placed = this.layOut(least);
        while (placed.length > MOST_BOXES && least < whole / 2) {
            placed = this.layOut(least *= 1.5);
        }
        for (let node = zoom; node; node = parent[node]) {
            ancestors.push(parent[node]);
        }
        if (this.model.before) {
            this.fullChange = nodeWeight.reduce((most, weight, node) =>
                Math.max(most, weight && Math.abs(this.changeOf(node))), LEAST_FULL_CHANGE);
        }
        byId("flame-event").textContent = amountText(this.model.weight, this.model.event);
        this.boxes.clear();
        ancestors.reverse().forEach(node => this.addBox(node, 0, 1, pixels));
        placed.forEach(({ node, left }) => this.addBox(node, left / whole, nodeWeight[node] / whole, pixels));
        // It never shrinks, or the rest of the page would move under the pointer.
        this.rows = placed.reduce((most, { node }) => Math.max(most, depth[node] + 1), this.rows);
        const height = ROW_HEIGHT * this.rows, fragment = document.createDocumentFragment();
        this.boxes.forEach(box => fragment.append(box));
        this.graph.replaceChildren(fragment);
        this.graph.style.height = `${height}px`;
        this.cursor = this.boxes.has(this.cursor) ? this.cursor : zoom;
        this.mark();
        scroller.scrollTop = height - scroller.clientHeight - Math.max(depth[zoom] - 2, 0) * ROW_HEIGHT;
        byId("unzoom").toggleAttribute("disabled", !zoom);
    }

    mark() {
        const model = this.model, { label, matches } = model;
        this.boxes.forEach((box, node) => {
            box.classList.toggle("match", matches[label[node]] === 1);
            box.classList.toggle("chosen", label[node] === model.chosen);
            box.classList.toggle("cursor", node === this.cursor);
        });
        const [matched] = model.search ?
            model.addOutermost(new Float64Array(1), node => matches[label[node]] - 1) : [0];
        byId("matched").textContent = model.search && `Matches: ${percent(matched, model.weight)}`;
        this.describe(this.cursor);
    }

    /** @param {number} node */
    describe(node) {
        const { data, label, nodeWeight, nodeSamples, event, weight, before } = this.model;
        const look = data.labels[label[node]], status = byId("flame-status");
        const parts = [percent(nodeWeight[node], weight), amountText(nodeWeight[node], event),
            before && `was ${percent(before.nodeWeight[node], before.weight)}, ` +
                signed(nodeWeight[node] - before.nodeWeight[node], size => weightText(size, event)),
            counted(nodeSamples[node], "sample"), look.binary];
        status.title = look.name;
        status.replaceChildren(...weight ? [`${parts.filter(Boolean).join(" · ")} · `, ...nameParts(look)] :
            [`The selection has no samples of ${event.name}.`]);
    }

    /** @param {number | undefined} node */
    moveTo(node) {
        const box = node === undefined ? undefined : this.boxes.get(node);
        if (node !== undefined && box) {
            this.cursor = node;
            this.mark();
            box.scrollIntoView({ block: "nearest" });
        }
    }

    /** @param {number} direction */
    moveAlongRow(direction) {
        const depth = this.model.depth, row = [...this.boxes.keys()].filter(node => depth[node] === depth[this.cursor]);
        this.moveTo(row[row.indexOf(this.cursor) + direction]);
    }

    moveToWidestCallee() {
        const { parent, nodeWeight } = this.model;
        const callees = [...this.boxes.keys()].filter(node => node && parent[node] === this.cursor);
        this.moveTo(callees.sort((a, b) => nodeWeight[b] - nodeWeight[a])[0]);
    }

    /** @param {number} node */
    open(node) {
        const model = this.model;
        this.cursor = node;
        model.zoomTo(node);
        if (model.isFunction(model.label[node])) {
            model.choose(model.label[node]);
        }
    }
}

/** @param {import("./model.js").Model} model */
function drawLegend({ data, before }) {
    const changes = new Map([["smaller share", changeColour(-1)], ["larger share", changeColour(1)]]);
    (before ? changes : new Map(data.labels.map(label => [label.kind, label.colour]))).forEach((colour, kind) => {
        const swatch = make("i", "");
        swatch.style.background = colour;
        byId("legend").append(make("span", "", swatch, kind));
    });
}

/** @param {import("./model.js").Model} model */
export function startFlameGraph(model) {
    const flame = new FlameGraph(model), search = /** @type {HTMLInputElement} */ (byId("search"));
    /** @type {(action: (node: number) => void) => (event: Event) => void} */
    const withNode = action => event => {
        const node = /** @type {HTMLElement} */ (event.target).dataset.node;
        return node && action(Number(node));
    };

    drawLegend(model);
    model.on(["samples", "zoom"], () => flame.draw());
    model.on(["function", "search"], () => flame.mark());
    addEventListener("resize", () => flame.draw());
    flame.graph.onclick = withNode(node => flame.open(node));
    flame.graph.onmouseover = withNode(node => flame.describe(node));
    flame.graph.onmouseleave = () => flame.describe(flame.cursor);
    byId("unzoom").onclick = () => flame.open(0);
    onKeys(flame.graph, {
        ArrowLeft: () => flame.moveAlongRow(-1),
        ArrowRight: () => flame.moveAlongRow(1),
        ArrowUp: () => flame.moveToWidestCallee(),
        ArrowDown: () => flame.moveTo(model.parent[flame.cursor]),
        Enter: () => flame.open(flame.cursor),
    });
    search.oninput = () => model.searchFor(search.value);
    addEventListener("keydown", event => {
        if (event.key === "/" && event.target !== search) {
            event.preventDefault();
            search.focus();
        }
    });
}
