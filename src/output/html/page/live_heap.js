// The event "heap-live", which no sample has: what has been allocated so far, less what has been released.

/** What a sample adds to the live bytes. Those that leak are released by the end of their process. */
const LIVE_SIGNS = new Map([["heap-allocated", 1], ["heap-freed", -1], ["heap-leaked", -1]]);

/**
 * Visits the changes to what is live. What leaks is still live in its process's last bucket.
 * @param {import("./model.js").Model} model
 * @param {(series: number, bucket: number, samples: number, weight: number) => void} visit
 */
export function visitLiveChanges(model, visit) {
    model.data.events.forEach(({ name }, event) => {
        const sign = LIVE_SIGNS.get(name), delay = Number(name === "heap-leaked");
        if (sign) {
            model.visitCellsOf(event, (series, bucket, samples, weight) => {
                if (bucket + delay < model.data.bucketCount) {
                    visit(series, bucket + delay, sign * samples, sign * weight);
                }
            });
        }
    });
}

/** @param {Float64Array} changes by bucket; they become the levels */
export function accumulate(changes) {
    for (let bucket = 1; bucket < changes.length; bucket++) {
        changes[bucket] += changes[bucket - 1];
    }
    return changes;
}

/**
 * The selected bucket at whose end the selected threads had the most, and that amount.
 * @param {import("./model.js").Model} model
 */
export function fullestMoment(model) {
    const { series, bucketCount } = model.data, levels = new Float64Array(bucketCount);
    visitLiveChanges(model, (each, bucket, _samples, weight) => {
        const isKept = series.node[each] && (!model.threads.size || model.threads.has(series.thread[each]));
        levels[bucket] += isKept ? weight : 0;
    });
    const selected = accumulate(levels).subarray(model.from, model.to), bytes = Math.max(...selected);
    return { bucket: model.from + selected.indexOf(bytes), bytes };
}

/**
 * Offers the event, if the recording has the heap over time.
 * @param {import("./model.js").Model} model
 */
export function addLiveHeap(model) {
    const { events, bucketCount } = model.data, allocated = events.find(event => event.name === "heap-allocated");
    const { bytes } = allocated && bucketCount > 1 ? fullestMoment(model) : { bytes: 0 };
    if (allocated && bytes > 0) {
        const family = events.length;
        events.push({ ...allocated, name: "heap-live", samples: 0, weight: bytes, family, isLive: true });
    }
}
