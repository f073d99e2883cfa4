// A lane for each thread. The time and the threads that are chosen here filter everything below.
import { byId, counted, duration, extent, make, makeOneStop, onKeys, percent } from "./elements.js";
import { accumulate } from "./live_heap.js";

const MOST_LANES = 200, TICK_PIXELS = 80, SVG = "http://www.w3.org/2000/svg";

// The kinds of label that end a stack of wall time. A lane draws them on top of the running time, in this order.
const LANE_STATES = ["runnable", "waiting"];

/**
 * @typedef {{name: string, tid?: number, threads: number[], weight: number, load: Float64Array,
 *     layers: Float64Array[]}} Lane a layer is the load up to a state, without it
 */

/**
 * The data has a thread for each name that it had. Here it is one, with its latest name. One without samples is
 * there if it is selected, so that it can be released.
 * @param {import("./model.js").Model} model
 */
function realThreads(model) {
    const { threads, series } = model.data;
    /** @type {Map<number | string, {name: string, tid?: number, threads: number[], weight: number, last: number}>} */
    const byKey = new Map();
    const realOf = threads.map((thread, number) => {
        const key = thread.tid || thread.name, real = byKey.get(key) || { ...thread, threads: [], weight: 0, last: 0 };
        byKey.set(key, real);
        real.threads.push(number);
        return real;
    });
    model.visitCells((each, bucket, _samples, weight) => {
        const real = realOf[series.thread[each]];
        real.weight += series.node[each] ? Math.max(weight, 0) : 0;
        if (bucket >= real.last) {
            real.last = bucket;
            real.name = threads[series.thread[each]].name;
        }
    });
    return [...byKey.values()].filter(real => real.weight || model.threads.has(real.threads[0]));
}

/**
 * The busiest first. Threads beyond the limit share the last lane.
 * @param {import("./model.js").Model} model
 */
function lanesOf(model) {
    const { threads, series, bucketCount } = model.data, order = realThreads(model).sort((a, b) => b.weight - a.weight);
    const others = order.splice(MOST_LANES), laneOf = /** @type {Lane[]} */ (new Array(threads.length));
    const shared = { name: counted(others.length, "other thread"), threads: others.flatMap(real => real.threads),
        weight: others.reduce((sum, real) => sum + real.weight, 0) };
    /** @type {Lane[]} */
    const lanes = (others.length ? [...order, shared] : order).map(who => ({ ...who,
        load: new Float64Array(bucketCount), layers: LANE_STATES.map(() => new Float64Array(bucketCount)) }));
    lanes.forEach(lane => lane.threads.forEach(thread => (laneOf[thread] = lane)));
    model.visitCells((each, bucket, _samples, weight) => {
        if (series.node[each] && weight && laneOf[series.thread[each]]) {
            const lane = laneOf[series.thread[each]];
            const state = LANE_STATES.indexOf(model.data.labels[model.label[series.node[each] - 1]].kind);
            lane.load[bucket] += weight;
            lane.layers.forEach((layer, place) => (layer[bucket] += state < place ? weight : 0));
        }
    });
    if (model.event.isLive) {
        lanes.forEach(lane => lane.layers.forEach(accumulate));
        lanes.forEach(lane => Object.assign(lane, { weight: Math.max(...accumulate(lane.load)) }));
    }
    return lanes;
}

/**
 * @param {Lane} lane
 * @param {number} peak
 * @param {(string | undefined)[]} colours of the states, if there are any
 */
function plotOf({ load, layers }, peak, colours) {
    const plot = document.createElementNS(SVG, "svg");
    plot.setAttribute("viewBox", `0 0 ${load.length} 100`);
    plot.setAttribute("preserveAspectRatio", "none");
    (colours.some(Boolean) ? [...layers, load] : [load]).forEach((layer, place) => {
        const path = document.createElementNS(SVG, "path");
        const steps = [...layer].map(weight => `V${100 - Math.ceil(100 * Math.min(weight / peak, 1))}h1`);
        path.setAttribute("d", `M0 100${steps.join("")}V100z`);
        if (place) {
            path.setAttribute("fill", colours[place - 1] || "none");
        }
        plot.prepend(path);
    });
    return plot;
}

/** @param {number} span nanoseconds */
function drawAxis(span) {
    const axis = byId("axis"), least = span * TICK_PIXELS / Math.max(axis.clientWidth, TICK_PIXELS);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find(factor => power * factor >= least) || 10);
    axis.replaceChildren();
    for (let time = 0; time < span - 0.6 * least; time += step) {
        const tick = make("span", "", duration(time));
        tick.style.left = extent(time, span);
        axis.append(tick);
    }
}

class Timeline {
    /** @param {import("./model.js").Model} model */
    constructor(model) {
        this.model = model;
        this.count = model.data.bucketCount;
        this.plots = byId("plots");
        this.range = make("div", "");
        this.range.id = "range";
        /** @type {Lane[]} */
        this.lanes = [];
        this.drawnEvent = -1;
    }

    drawLanes() {
        this.drawnEvent = this.model.eventNumber;
        this.lanes = lanesOf(this.model);
        const peak = Math.max(1, ...this.lanes.slice(0, MOST_LANES).map(lane => Math.max(...lane.load)));
        const colours = LANE_STATES.map(kind => this.model.data.labels.find(label => label.kind === kind))
            .map(label => label && label.colour);
        this.plots.replaceChildren(...this.lanes.map(lane => plotOf(lane, peak, colours)), this.range);
        byId("lane-names").replaceChildren(...this.lanes.map(lane => {
            const button = make("button", "lane-name", make("span", "", lane.name),
                make("span", "quiet", lane.tid === undefined ? "" : String(lane.tid)),
                make("span", "quiet", percent(lane.weight, this.model.event.weight)));
            button.onclick = () => this.toggle(lane);
            button.title = lane.tid === undefined ? lane.name :
                lane.threads.map(thread => this.model.data.threads[thread].name).join(", ");
            return button;
        }));
        makeOneStop(byId("lane-names"));
    }

    draw() {
        const { from, to, threads, nodeSamples, eventNumber, data } = this.model, isAllTime = to - from === this.count;
        if (this.drawnEvent !== eventNumber) {
            this.drawLanes();
        }
        this.lanes.forEach((lane, place) => {
            const isChosen = threads.has(lane.threads[0]);
            byId("lane-names").children[place].setAttribute("aria-pressed", String(isChosen));
            this.plots.children[place].classList.toggle("left-out", threads.size > 0 && !isChosen);
        });
        this.drawRange(from, to);
        byId("selection").textContent = [
            isAllTime ? "" : `${duration(from * data.bucketWidth)} to ${duration(to * data.bucketWidth)}`,
            threads.size ? counted(new Set([...threads].map(each => data.threads[each].tid)).size, "thread") : "",
            `${counted(nodeSamples[0], "sample")} of ${this.model.event.name}`,
        ].filter(Boolean).join(" · ");
        byId("clear").toggleAttribute("disabled", isAllTime && !threads.size);
    }

    /**
     * @param {number} from
     * @param {number} to
     */
    drawRange(from, to) {
        this.range.hidden = to - from === this.count;
        this.range.style.left = extent(from, this.count);
        this.range.style.right = extent(this.count - to, this.count);
    }

    /** @param {Lane} lane */
    toggle(lane) {
        const chosen = this.model.threads, wasChosen = chosen.has(lane.threads[0]);
        lane.threads.forEach(thread => wasChosen ? chosen.delete(thread) : chosen.add(thread));
        this.model.recount();
    }

    /**
     * @param {number} from
     * @param {number} to
     */
    select(from, to) {
        Object.assign(this.model, { from, to });
        this.model.recount();
    }

    /** @param {PointerEvent} press */
    drag(press) {
        const box = this.plots.getBoundingClientRect();
        /** @param {PointerEvent} event */
        const bucketAt = event =>
            Math.min(Math.max(Math.floor((event.clientX - box.left) / box.width * this.count), 0), this.count - 1);
        /** @type {(event: PointerEvent) => [number, number]} */
        const rangeTo = event => Math.abs(event.clientX - press.clientX) < 3 ? [0, this.count] :
            [Math.min(bucketAt(press), bucketAt(event)), Math.max(bucketAt(press), bucketAt(event)) + 1];
        this.plots.setPointerCapture(press.pointerId);
        this.plots.onpointermove = event => this.drawRange(...rangeTo(event));
        this.plots.onpointerup = event => this.select(...rangeTo(event));
        this.plots.onlostpointercapture = () => {
            this.plots.onpointermove = this.plots.onpointerup = null;
            this.drawRange(this.model.from, this.model.to);
        };
    }

    /**
     * With nothing selected, the first key selects a tenth at the end that it points away from.
     * @param {number} direction
     * @param {boolean} resizes
     */
    nudge(direction, resizes) {
        const { from, to } = this.model, step = direction * Math.ceil(this.count / 50), width = to - from;
        if (resizes) {
            this.select(from, Math.min(Math.max(to + step, from + 1), this.count));
        } else if (width === this.count) {
            const tenth = Math.ceil(this.count / 10), start = direction > 0 ? 0 : this.count - tenth;
            this.select(start, start + tenth);
        } else {
            const start = Math.min(Math.max(from + step, 0), this.count - width);
            this.select(start, start + width);
        }
    }
}

/** @param {import("./model.js").Model} model */
export function startTimeline(model) {
    byId("timeline").hidden = model.data.bucketCount < 2;
    if (byId("timeline").hidden) {
        return;
    }
    const timeline = new Timeline(model);
    const span = model.data.bucketCount * model.data.bucketWidth;
    drawAxis(span);
    addEventListener("resize", () => drawAxis(span));
    model.on(["samples"], () => timeline.draw());
    timeline.plots.onpointerdown = event => event.button || timeline.drag(event);
    byId("clear").onclick = () => model.selectAll();
    onKeys(timeline.plots, {
        ArrowLeft: event => timeline.nudge(-1, event.shiftKey),
        ArrowRight: event => timeline.nudge(1, event.shiftKey),
    });
}
