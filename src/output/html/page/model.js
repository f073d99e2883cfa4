// The report's data, what the user has selected, and the sums over that selection.
import { addLiveHeap, fullestMoment, visitLiveChanges } from "./live_heap.js";
import { shortenNames } from "./names.js";

/**
 * @typedef {{value: number, isEstimate: number}} Amount
 * @typedef {{name: string, brief: string, tail: string, shown: string, binary: string, kind: string,
 *     colour: string}} Label
 * @typedef {{name: string, binary: string, mean: number, deviation: number, least: number, most: number,
 *     slowest: number}} Spread
 * @typedef {{all: Spread, weights: number[], functions: Spread[]}} Imbalance
 * @typedef {{name: string, samples: number, weight: number, isTime: number, isBytes: number, family: number,
 *     isLive?: boolean, imbalance?: Imbalance}} SampledEvent
 *     `family` stands for it and its siblings on other kinds of core, or is itself
 * @typedef {{path: string, lines: [number, string][]}} SourceFile
 * @typedef {{series: number, labels: number[], places: [number, number][]}} Instruction
 * @typedef {{files: SourceFile[], instructions: Instruction[]}} Source
 * @typedef {{thread: string, state: string, nanoseconds: number, stack: string[]}} Party
 * @typedef {{kind: string, name: string, is_contention: boolean, nanoseconds: number, longest: number, waits: number,
 *     waiters: Party[], holders: Party[]}} Cause
 * @typedef {{rank: number | null, nanoseconds: Record<string, number>}} RankParts
 *
 * @typedef {object} Data
 * @property {{running: number, blocked: number, runnable: number, causes: Cause[]}} [waits]
 * @property {RankParts[]} [parts]
 * @property {number | null} [awaited_rank]
 * @property {string | null} [verdict]
 * @property {string} title
 * @property {{host?: string, processor?: string, kernel?: string, command?: string[], wall?: Amount, cpu?: Amount,
 *     lost?: number, counts?: {name: string, amount: Amount}[], ranks?: string[]}} about
 * @property {{text: string, matters: number}[]} notes
 * @property {SampledEvent[]} events
 * @property {number} firstEvent
 * @property {number} [baseline] in a comparison, the event that the other is held against
 * @property {{name: string, tid?: number}[]} threads
 * @property {Label[]} labels
 * @property {{label: number[], rise: number[]}} nodes the call tree, parents first; a node lies `rise` levels
 *     nearer the root than a child of the node before it would
 * @property {{event: number[], thread: number[], node: number[], cells: number[]}} series `node` counts from 1,
 *     and is 0 for an instruction; `cells` says how many of the cells, in turn, are its own
 * @property {{step: number[], samples: number[], excess: number[]}} cells `step` leads from the series' previous
 *     bucket; the weight is `excess` plus the event's period for each sample
 * @property {number[]} periods
 * @property {number} bucketCount
 * @property {number} bucketWidth nanoseconds
 * @property {Source[]} sources
 *
 * @typedef {"samples" | "zoom" | "function" | "search"} Change
 */

/** @param {string} base64 */
export async function unpack(base64) {
    const text = atob(base64), bytes = new Uint8Array(text.length);
    for (let i = 0; i < text.length; i++) {
        bytes[i] = text.charCodeAt(i);
    }
    const inflater = new (/** @type {any} */ (window).DecompressionStream)("deflate");
    const stream = /** @type {ReadableStream} */ (new Response(bytes).body).pipeThrough(inflater);
    return /** @type {Data} */ (await new Response(stream).json());
}

export class Model {
    /** @param {Data} data */
    constructor(data) {
        const nodeCount = data.nodes.label.length;
        this.data = data;
        shortenNames(data.labels);

        // The tree. A node's descendants are those from it up to its `end`.
        this.label = data.nodes.label;
        this.parent = new Int32Array(nodeCount);
        this.depth = new Int32Array(nodeCount);
        this.end = new Int32Array(nodeCount);
        this.linkNodes();

        // What is selected.
        this.eventNumber = data.firstEvent;
        this.from = 0;
        this.to = data.bucketCount;
        /** @type {Set<number>} empty for all */
        this.threads = new Set();
        this.zoom = 0;
        this.wanted = -1; // by the user
        this.chosen = -1;
        this.search = "";
        this.matches = new Uint8Array(data.labels.length);

        // Sums over the selected event, time and threads.
        this.seriesWeight = new Float64Array(data.series.node.length);
        this.nodeWeight = new Float64Array(nodeCount);
        this.nodeSamples = new Float64Array(nodeCount);
        this.self = new Float64Array(data.labels.length);
        this.samples = new Float64Array(data.labels.length);
        this.total = new Float64Array(data.labels.length);
        /** @type {Model | undefined} the same sums for the baseline */
        this.before = undefined;

        /** @type {((change: Change) => void)[]} */
        this.listeners = [];
        addLiveHeap(this);
    }

    get event() {
        return this.data.events[this.eventNumber];
    }

    get weight() {
        return this.nodeWeight[0];
    }

    linkNodes() {
        const { parent, depth, end } = this, path = [0];
        for (let node = 1; node < parent.length; node++) {
            depth[node] = depth[node - 1] + 1 - this.data.nodes.rise[node];
            parent[node] = path[depth[node] - 1];
            path[depth[node]] = node;
        }
        for (let node = parent.length - 1; node >= 0; node--) {
            end[node] = end[node] || node + 1;
            end[parent[node]] = end[parent[node]] || end[node];
        }
    }

    /** @param {(series: number, bucket: number, samples: number, weight: number) => void} visit for this event */
    visitCells(visit) {
        if (this.event.isLive) {
            visitLiveChanges(this, visit);
        } else {
            this.visitCellsOf(this.eventNumber, visit);
        }
    }

    /**
     * @param {number} shown an event
     * @param {(series: number, bucket: number, samples: number, weight: number) => void} visit
     */
    visitCellsOf(shown, visit) {
        const { series, cells, events, periods } = this.data;
        const isShown = events.map((event, number) => number === shown || event.family === shown);
        for (let each = 0, first = 0; each < series.cells.length; first += series.cells[each++]) {
            const end = isShown[series.event[each]] ? first + series.cells[each] : first;
            const period = periods[series.event[each]];
            for (let cell = first, bucket = 0; cell < end; cell++) {
                bucket += cells.step[cell];
                visit(each, bucket, cells.samples[cell], cells.samples[cell] * period + cells.excess[cell]);
            }
        }
    }

    /** Call it after changing the event, the time or the threads. */
    recount() {
        const { seriesWeight, nodeWeight, nodeSamples, self, samples, total, label, parent } = this;
        const { from, to } = this.event.isLive ? { from: 0, to: fullestMoment(this).bucket + 1 } : this;
        const { node: nodeOf, thread: threadOf } = this.data.series;
        const isKept = this.data.threads.map((_, thread) => !this.threads.size || this.threads.has(thread));
        [seriesWeight, nodeWeight, nodeSamples, self, samples, total].forEach(sums => sums.fill(0));
        this.visitCells((series, bucket, count, weight) => {
            if (bucket < from || bucket >= to || !isKept[threadOf[series]]) {
                return;
            }
            const node = nodeOf[series] - 1;
            seriesWeight[series] += weight;
            if (node >= 0) {
                nodeWeight[node] += weight;
                nodeSamples[node] += count;
                self[label[node]] += weight;
                samples[label[node]] += count;
            }
        });
        for (let node = label.length - 1; node > 0; node--) {
            nodeWeight[parent[node]] += nodeWeight[node];
            nodeSamples[parent[node]] += nodeSamples[node];
        }
        this.addOutermost(total, node => label[node]);
        while (this.zoom && !nodeWeight[this.zoom]) {
            this.zoom = parent[this.zoom];
        }
        const functions = this.functions();
        this.chosen = functions.includes(this.wanted) ? this.wanted :
            functions.reduce((best, each) => best < 0 || this.heat(each) > this.heat(best) ? each : best, -1);
        this.announce("samples");
    }

    /**
     * Adds each node's weight to the sum that `keyOf` names, or to none for -1. A node inside another with the
     * same key is passed over, so that recursion counts a sample once.
     * @param {Float64Array} sums
     * @param {(node: number) => number} keyOf
     */
    addOutermost(sums, keyOf) {
        const countedUntil = new Int32Array(sums.length);
        for (let node = 1; node < this.label.length; node++) {
            const key = keyOf(node);
            if (key >= 0 && node >= countedUntil[key]) {
                sums[key] += this.nodeWeight[node];
                countedUntil[key] = this.end[node];
            }
        }
        return sums;
    }

    /** @param {number} label */
    isFunction(label) {
        return this.data.labels[label].kind !== "thread";
    }

    /** The labels of those with weight in the selection. */
    functions() {
        const { total } = this, before = (this.before || this).total;
        return [...total.keys()].filter(label => (total[label] || before[label]) && this.isFunction(label));
    }

    /**
     * A function's own weight or, in a comparison, what it gained.
     * @param {number} label
     */
    heat(label) {
        return this.self[label] - (this.before ? this.before.self[label] : 0);
    }

    /** @param {number} label */
    choose(label) {
        this.chosen = this.wanted = label;
        this.announce("function");
    }

    selectAll() {
        this.threads.clear();
        Object.assign(this, { from: 0, to: this.data.bucketCount }).recount();
    }

    /** @param {number} node */
    zoomTo(node) {
        this.zoom = node;
        this.announce("zoom");
    }

    /** @param {string} text */
    searchFor(text) {
        this.search = text.toLowerCase().replace(/\.\.\./g, "…");
        this.data.labels.forEach((label, number) => {
            this.matches[number] = Number(text !== "" &&
                [label.name, label.brief, label.shown].some(name => name.toLowerCase().includes(this.search)));
        });
        this.announce("search");
    }

    /**
     * @param {Change[]} changes
     * @param {() => void} draw
     */
    on(changes, draw) {
        this.listeners.push(change => changes.includes(change) && draw());
    }

    /** @param {Change} change */
    announce(change) {
        this.listeners.forEach(listener => listener(change));
    }
}

/** @param {Data} data */
export function modelOf(data) {
    const model = new Model(data);
    if (data.baseline !== undefined) {
        model.before = Object.assign(new Model(data), { eventNumber: data.baseline });
        model.before.recount();
    }
    return model;
}
