// The table of functions, and the callers and callees of the chosen one.
import { bodyOf, byId, counted, grouped, make, makeOneStop, onKeys, shareCell } from "./elements.js";
import { signed, weightText } from "./elements.js";
import { nameParts } from "./names.js";

const ROWS_AT_A_TIME = 100;

/** @typedef {"self" | "total" | "samples" | "name" | "binary" | "change" | "before"} SortKey */

/**
 * @param {import("./model.js").Model} model
 * @param {number} label
 */
export function nameCell(model, label, withBinary = false) {
    const look = model.data.labels[label], { name, kind } = look, isFunction = model.isFunction(label);
    const suffix = (kind === "inlined" || !isFunction ? ` (${kind})` : "") + (withBinary ? ` in ${look.binary}` : "");
    const button = make("button", "", ...nameParts(look, suffix));
    button.title = name;
    button.toggleAttribute("disabled", !isFunction);
    button.onclick = () => model.choose(label);
    return make("td", "wide", button);
}

class FunctionTable {
    /**
     * @param {import("./model.js").Model} model
     * @param {Map<number, unknown>} sources by label
     */
    constructor(model, sources) {
        this.model = model;
        this.sources = sources;
        this.body = bodyOf("functions");
        this.headings = [...byId("functions").querySelectorAll("th")];
        /** @type {SortKey} */
        this.key = model.before ? "change" : "self";
        this.isDescending = true;
        this.limit = ROWS_AT_A_TIME;
        /** @type {number[]} labels */
        this.shown = [];
    }

    /**
     * @param {number} a
     * @param {number} b
     */
    compare(a, b) {
        const x = this.sortValue(a), y = this.sortValue(b), total = this.model.total;
        return (Number(x > y) - Number(x < y)) * (this.isDescending ? -1 : 1) || total[b] - total[a];
    }

    /** @param {number} label */
    sortValue(label) {
        const { model, key } = this;
        return key === "name" || key === "binary" ? model.data.labels[label][key] :
            key === "change" ? model.heat(label) :
                key === "before" ? (model.before || model).self[label] : model[key][label];
    }

    /** @param {number} label */
    comparedCells(label) {
        const { before, event } = this.model, change = this.model.heat(label);
        return !before ? [] : [make("td", change > 0 ? "slower" : "", signed(change, size => weightText(size, event))),
            make("td", "", weightText(before.self[label], event))];
    }

    /** @param {number} label */
    rowOf(label) {
        const model = this.model, name = nameCell(model, label);
        const binary = make("td", "text", model.data.labels[label].binary);
        binary.title = model.data.labels[label].binary;
        name.children[0].classList.toggle("has-source", this.sources.has(label));
        return make("tr", "", ...this.comparedCells(label), shareCell(model.self[label], model.weight),
            shareCell(model.total[label], model.weight), make("td", "", grouped(model.samples[label])), name, binary);
    }

    draw() {
        const model = this.model, labels = model.functions().filter(label => !model.search || model.matches[label]);
        this.shown = labels.sort((a, b) => this.compare(a, b)).slice(0, this.limit);
        this.body.replaceChildren(...this.shown.map(label => this.rowOf(label)));
        byId("function-count").textContent = model.weight && model.chosen < 0 ?
            "These samples have no stacks; record with -g." :
            `${counted(labels.length, model.search ? "matching function" : "function")}, by ${model.event.name}`;
        byId("more").hidden = labels.length <= this.limit;
        this.headings.forEach(heading => keyOfHeading(heading) === this.key ?
            heading.setAttribute("aria-sort", this.isDescending ? "descending" : "ascending") :
            heading.removeAttribute("aria-sort"));
        this.mark();
    }

    /** Tab stops at one row only, and the arrows move on from there. */
    mark() {
        const place = this.shown.indexOf(this.model.chosen);
        this.body.querySelectorAll("button").forEach((button, row) => {
            button.tabIndex = row === Math.max(place, 0) ? 0 : -1;
            this.body.rows[row].classList.toggle("chosen", row === place);
        });
    }

    /** Scrolls only the table, so that a click in the flame graph does not move the page. */
    reveal() {
        const row = this.body.rows[this.shown.indexOf(this.model.chosen)], scroller = byId("function-scroller");
        this.mark();
        if (row) {
            const top = row.offsetTop - this.headings[0].offsetHeight;
            const bottom = row.offsetTop + row.offsetHeight - scroller.clientHeight;
            scroller.scrollTop = Math.max(Math.min(scroller.scrollTop, top), bottom);
        }
    }

    /** @param {SortKey} key */
    sortBy(key) {
        this.isDescending = key === this.key ? !this.isDescending : key !== "name" && key !== "binary";
        this.key = key;
        this.draw();
    }

    /** @param {number} rows */
    move(rows) {
        const place = Math.min(Math.max(this.shown.indexOf(this.model.chosen) + rows, 0), this.shown.length - 1);
        this.model.choose(this.shown[place]);
        this.body.querySelectorAll("button")[place].focus();
    }
}

/** @param {HTMLElement} heading */
function keyOfHeading(heading) {
    return /** @type {SortKey} */ (heading.children[0].getAttribute("data-key"));
}

/**
 * @param {import("./model.js").Model} model
 * @param {string} id
 * @param {(node: number) => number} neighbourOf
 */
function drawNeighbours(model, id, neighbourOf) {
    const sums = model.addOutermost(new Float64Array(model.total.length), neighbourOf);
    const labels = [...sums.keys()].filter(label => sums[label]).sort((a, b) => sums[b] - sums[a]);
    const listed = labels.slice(0, ROWS_AT_A_TIME), looks = listed.map(label => model.data.labels[label]);
    const rows = listed.map((label, place) => make("tr", "", shareCell(sums[label], model.total[model.chosen]),
        nameCell(model, label, looks.some(({ name, binary }) =>
            name === looks[place].name && binary !== looks[place].binary))));
    if (!rows.length || labels.length > rows.length) {
        const text = rows.length ? `and ${grouped(labels.length - rows.length)} more` : "none";
        rows.push(make("tr", "quiet", make("td", ""), make("td", "wide", text)));
    }
    bodyOf(id).replaceChildren(...rows);
    makeOneStop(bodyOf(id));
}

/** @param {import("./model.js").Model} model */
function drawDetails(model) {
    const { label, parent, chosen } = model, hadFocus = byId("details").contains(document.activeElement);
    const look = model.data.labels[chosen];
    byId("chosen").textContent = look ? look.shown : "No function";
    byId("whole-name").textContent = look && look.shown !== look.name ? look.name : "";
    drawNeighbours(model, "callers", node => label[node] === chosen && parent[node] ? label[parent[node]] : -1);
    drawNeighbours(model, "callees", node => label[parent[node]] === chosen ? label[node] : -1);
    if (hadFocus) {
        byId("chosen").focus();
    }
}

/**
 * @param {import("./model.js").Model} model
 * @param {Map<number, unknown>} sources by label
 */
export function startFunctions(model, sources) {
    if (!model.before) {
        byId("functions").querySelectorAll(".compared").forEach(heading => heading.remove());
    }
    const table = new FunctionTable(model, sources);
    model.on(["samples", "search"], () => table.draw());
    model.on(["function"], () => table.reveal());
    model.on(["samples", "function"], () => drawDetails(model));
    table.headings.forEach(heading => heading.addEventListener("click", () => table.sortBy(keyOfHeading(heading))));
    onKeys(table.body, { ArrowUp: () => table.move(-1), ArrowDown: () => table.move(1) });
    byId("more").onclick = () => {
        table.limit *= 2;
        table.draw();
    };
}
