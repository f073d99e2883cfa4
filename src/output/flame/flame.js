// Draws the flame graph again from its stored data, with zoom, search and tooltips.
// Names are only ever set as text, never parsed as markup.
(function () {
    "use strict";

    /**
     * @typedef {object} StoredGraph
     * @property {string[][]} labels the fields of a Label; a short form that is no shorter is ""
     * @property {number[]} boxes parents first, six numbers each: label, depth, distance from the
     *     previous box's start, weight, samples, own weight
     * @property {[number, string][]} [changes] in a comparison, each box's earlier share and its colour
     * @property {boolean} isIcicle
     * @property {boolean} isComplete false if the narrowest boxes were left out
     * @property {number} isBytes whether the weights are
     * @property {number} decimals of the weights; if there are any, the input counted no samples
     * @property {number} margin
     * @property {number} header
     * @property {number} row
     *
     * @typedef {object} Label
     * @property {string} name
     * @property {string} brief without the insides of brackets
     * @property {string} unqualified the end of `brief`, without class and namespace
     * @property {string} binary
     * @property {string} colour
     * @property {boolean} matches
     *
     * @typedef {object} Box
     * @property {Label} label
     * @property {Box | undefined} parent
     * @property {number} index
     * @property {number} depth
     * @property {number} start
     * @property {number} weight
     * @property {number} samples
     * @property {number} ownWeight
     */

    const SVG = "http://www.w3.org/2000/svg";
    const HTML = "http://www.w3.org/1999/xhtml";
    const NARROWEST_BOX = 0.4;
    const MOST_BOXES = 12000;
    const TEXT_INSET = 3;
    const FEWEST_COLUMNS = 4;
    const CONTROLS_WIDTH = 520;

    /** @param {string} id */
    function byId(id) {
        return /** @type {Element} */ (document.getElementById(id));
    }

    /**
     * @param {Element} element
     * @param {Record<string, string | number>} attributes
     */
    function set(element, attributes) {
        for (const [name, value] of Object.entries(attributes)) {
            element.setAttribute(name, String(value));
        }
        return element;
    }

    /**
     * @param {Node} parent
     * @param {string} namespace
     * @param {string} tag
     * @param {Record<string, string | number>} attributes
     */
    function add(parent, namespace, tag, attributes = {}) {
        return parent.appendChild(set(document.createElementNS(namespace, tag), attributes));
    }

    /** @param {number[]} stored */
    function readBoxes(stored) {
        /** @type {Box[]} */
        const all = [];
        /** @type {Box[]} */
        const path = [];
        let start = 0;
        for (let at = 0; at < stored.length; at += 6) {
            const [label, depth, distance, weight, samples, ownWeight] = stored.slice(at, at + 6);
            start += distance;
            const parent = path[depth - 1];
            path[depth] = { label: labels[label], parent, index: all.length, depth, start, weight, samples, ownWeight };
            all.push(path[depth]);
        }
        return all;
    }

    /** @type {StoredGraph} */
    const graph = JSON.parse(byId("graph").textContent || "");
    /** @type {Label[]} */
    const labels = graph.labels.map(([name, brief, unqualified, binary, colour]) =>
        ({ name, brief: brief || name, unqualified: unqualified || brief || name, binary, colour, matches: false }));
    const boxes = readBoxes(graph.boxes);
    const root = boxes[0];
    let focus = root;
    let height = 0;

    const picture = document.documentElement;
    const canvas = byId("boxes");
    const header = byId("header");
    const subtitle = byId("subtitle").textContent || "";
    const controlsFrame = add(header, SVG, "foreignObject", { y: 8, width: CONTROLS_WIDTH, height: 28 });
    const controls = add(controlsFrame, HTML, "div", { id: "controls" });
    const matched = add(controls, HTML, "span", { id: "matched", role: "status" });
    const reset = /** @type {HTMLElement} */ (add(controls, HTML, "button", { id: "reset" }));
    const search = /** @type {HTMLInputElement} */ (add(controls, HTML, "input", {
        id: "search", type: "search", placeholder: "Search  ( / )", "aria-label": "Search", spellcheck: "false",
    }));
    const overlay = add(picture, SVG, "foreignObject", { id: "overlay", width: "100%", height: "100%" });
    const tooltip = /** @type {HTMLElement} */ (add(overlay, HTML, "div", { id: "tooltip", hidden: "" }));
    const columnWidth = measureColumn();

    function measureColumn() {
        const probe = /** @type {SVGTextElement} */ (add(canvas, SVG, "text"));
        probe.textContent = "m".repeat(100);
        return probe.getComputedTextLength() / 100 || 7;
    }

    /**
     * The most telling form of the name that fits, as flame_caption_fit chooses it.
     * @param {Label} label
     * @param {number} columns
     */
    function fit(label, columns) {
        const room = /[\u2e80-\uffff]/.test(label.name) ? columns >> 1 : columns;
        const whole = [label.name, label.brief].find((text) => text.length <= room);
        if (whole !== undefined) {
            return whole;
        }
        if (label.unqualified.length < room && label.brief.endsWith(label.unqualified)) {
            return "…" + Array.from(label.brief).slice(1 - room).join("");
        }
        const characters = Array.from(label.unqualified);
        return characters.length <= room ? label.unqualified : characters.slice(0, room - 1).join("") + "…";
    }

    /** The focus and what it calls, parents first. */
    function focusedBoxes() {
        let end = focus.index + 1;
        while (end < boxes.length && boxes[end].depth > focus.depth) {
            end++;
        }
        return boxes.slice(focus.index, end);
    }

    /** @param {number} scale pixels for each unit of weight */
    function visibleBoxes(scale) {
        const within = focusedBoxes();
        /** @param {number} pixels */
        const widerThan = (pixels) => within.filter((box) => box === focus || box.weight * scale >= pixels);
        let visible = widerThan(NARROWEST_BOX);
        for (let pixels = 1; visible.length > MOST_BOXES && pixels <= 32; pixels *= 2) {
            visible = widerThan(pixels);
        }
        for (let box = focus.parent; box; box = box.parent) {
            visible.push(box);
        }
        return visible;
    }

    /**
     * @param {Node} parent
     * @param {Box} box
     * @param {number} x
     * @param {number} width
     */
    function drawBox(parent, box, x, width) {
        const rise = box.depth * graph.row;
        const y = graph.isIcicle ? graph.header + rise : height - graph.margin - graph.row - rise;
        const group = add(parent, SVG, "g", { "data-box": box.index });
        group.classList.toggle("ancestor", box.depth < focus.depth);
        group.classList.toggle("match", box.label.matches);
        add(group, SVG, "rect", {
            x, y, width: width > 2 ? width - 0.5 : width, height: graph.row - 1,
            fill: graph.changes ? graph.changes[box.index][1] : box.label.colour,
        });
        const columns = Math.floor((width - 2 * TEXT_INSET) / columnWidth);
        if (columns >= FEWEST_COLUMNS) {
            add(group, SVG, "text", { x: x + TEXT_INSET, y: y + graph.row - 6 }).textContent = fit(box.label, columns);
        }
    }

    /**
     * The picture only grows, and away from its root, so that a zoom moves nothing under the pointer.
     * @param {number} rows
     */
    function makeRoom(rows) {
        const growth = graph.header + rows * graph.row + graph.margin - height;
        if (growth > 0) {
            height += growth;
            set(picture, { height });
            window.scrollBy(0, graph.isIcicle ? 0 : growth);
        }
    }

    function placeHeader() {
        set(header, { transform: `translate(0 ${window.scrollY})` });
    }

    /** @param {number} right where the legend ends */
    function fitSubtitle(right) {
        const legend = /** @type {SVGGElement} */ (byId("legend")).getBBox();
        const room = Math.max(Math.floor((right - legend.width - graph.margin) / columnWidth) - 2, 1);
        byId("subtitle").textContent = subtitle.length <= room ? subtitle : `${subtitle.slice(0, room - 1)}…`;
    }

    function draw() {
        const right = picture.getBoundingClientRect().width - graph.margin;
        const scale = (right - graph.margin) / (focus.weight || 1);
        const visible = visibleBoxes(scale);
        const drawn = document.createDocumentFragment();
        makeRoom(visible.reduce((rows, box) => Math.max(rows, box.depth + 1), 0));
        for (const box of visible) {
            const extent = box.depth < focus.depth ? focus : box;
            drawBox(drawn, box, graph.margin + (extent.start - focus.start) * scale, extent.weight * scale);
        }
        canvas.replaceChildren(drawn);
        set(byId("legend"), { transform: `translate(${right} 0)` });
        fitSubtitle(right);
        set(controlsFrame, { x: right - CONTROLS_WIDTH });
        placeHeader();
        reset.hidden = focus === root;
        tooltip.hidden = true;
        showMatchedShare();
    }

    /**
     * @param {number} weight
     * @param {Box} whole
     */
    function percent(weight, whole) {
        return `${(100 * weight / (whole.weight || 1)).toFixed(2)}%`;
    }

    /** @param {number} bytes */
    function size(bytes) {
        const step = Math.min(Math.floor(Math.log2(bytes || 1) / 10), 4), amount = bytes / 1024 ** step;
        return `${amount.toFixed(step ? (amount < 100 ? 2 : 1) : 0)} ${["B", "KiB", "MiB", "GiB", "TiB"][step]}`;
    }

    /**
     * A match inside another match adds nothing.
     * @param {Box[]} within
     */
    function matchedWeight(within) {
        let weight = 0;
        let matchDepth = Infinity;
        for (const box of within) {
            if (box.depth <= matchDepth) {
                matchDepth = box.label.matches ? box.depth : Infinity;
                weight += box.label.matches ? box.weight : 0;
            }
        }
        return weight;
    }

    function showMatchedShare() {
        const all = `${graph.isComplete ? "" : "at least "}${percent(matchedWeight(boxes), root)}`;
        const zoomed = focus === root ? "" : ` (${percent(matchedWeight(focusedBoxes()), focus)} of zoom)`;
        matched.textContent = search.value ? `Matched ${all}${zoomed}` : "";
    }

    /**
     * The brief name keeps the end of a name that was too long to be stored whole.
     * @param {Label} label
     * @param {RegExp} pattern
     */
    function isMatch(label, pattern) {
        return label !== root.label && (pattern.test(label.name) || pattern.test(label.brief));
    }

    /**
     * Text that some name contains is taken literally, since names are full of brackets and stars.
     * @param {string} text
     */
    function patternFor(text) {
        const flags = text === text.toLowerCase() ? "i" : "";
        const literal = new RegExp(text.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&"), flags);
        try {
            return labels.some((label) => isMatch(label, literal)) ? literal : new RegExp(text, flags);
        } catch (unfinishedPattern) {
            return literal;
        }
    }

    function runSearch() {
        const pattern = patternFor(search.value);
        for (const label of labels) {
            label.matches = search.value !== "" && isMatch(label, pattern);
        }
        picture.classList.toggle(graph.changes ? "searching-changes" : "searching", search.value !== "");
        draw();
    }

    /** @param {Box} box */
    function zoom(box) {
        focus = box;
        draw();
    }

    /** @param {Event} event */
    function boxAt(event) {
        const group = /** @type {Element} */ (event.target).closest("[data-box]");
        return group ? boxes[Number(group.getAttribute("data-box"))] : undefined;
    }

    /**
     * @param {Box} box
     * @param {number} shareBefore
     */
    function changeText(box, shareBefore) {
        const points = 100 * (box.weight / root.weight - shareBefore);
        return `${points < 0 ? "" : "+"}${points.toFixed(2)} points, was ${(100 * shareBefore).toFixed(2)}%`;
    }

    /** @param {MouseEvent} event */
    function showTooltip(event) {
        const box = boxAt(event);
        tooltip.hidden = !box;
        if (!box) {
            return;
        }
        const facts = [
            `${percent(box.weight, root)} of all`,
            graph.changes ? changeText(box, graph.changes[box.index][0]) : "",
            box.depth > focus.depth && focus !== root ? `${percent(box.weight, focus)} of zoom` : "",
            `${percent(box.ownWeight, root)} self`,
            graph.isBytes ? size(box.weight) : graph.decimals ? String(box.weight / 10 ** graph.decimals) :
                `${box.samples.toLocaleString("en")} ${box.samples === 1 ? "sample" : "samples"}`,
            box.label.binary,
        ];
        tooltip.replaceChildren();
        add(tooltip, HTML, "b").textContent = box.label.name;
        add(tooltip, HTML, "div").textContent = facts.filter(Boolean).join(" · ");
        const bottom = Math.min(height, window.scrollY + window.innerHeight);
        const below = event.pageY + graph.row;
        const top = below + tooltip.offsetHeight < bottom ? below : event.pageY - 10 - tooltip.offsetHeight;
        const left = Math.min(event.pageX + 12, overlay.getBoundingClientRect().width - tooltip.offsetWidth - 4);
        tooltip.style.left = `${Math.max(left, 0)}px`;
        tooltip.style.top = `${Math.max(top, window.scrollY)}px`;
    }

    /** @param {KeyboardEvent} event */
    function handleKey(event) {
        const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
        if (isFind || (event.key === "/" && event.target !== search)) {
            event.preventDefault();
            search.focus({ preventScroll: true });
            search.select();
        } else if (event.key === "Escape" && search.value) {
            search.value = "";
            runSearch();
        } else if (event.key === "Escape") {
            zoom(root);
        }
    }

    picture.removeAttribute("viewBox");
    set(picture, { width: "100%", class: "live", style: "background: #fcfbf9" });
    reset.textContent = "Reset zoom";
    reset.addEventListener("click", () => zoom(root));
    search.addEventListener("input", runSearch);
    canvas.addEventListener("click", (event) => zoom(boxAt(event) || focus));
    picture.addEventListener("mousemove", showTooltip);
    picture.addEventListener("mouseleave", () => tooltip.toggleAttribute("hidden", true));
    window.addEventListener("keydown", handleKey);
    window.addEventListener("scroll", placeHeader);
    window.addEventListener("resize", draw);
    // The first drawing sets the height, which may bring a scroll bar and so change the width.
    draw();
    draw();
})();
