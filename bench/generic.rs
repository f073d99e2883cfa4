//! Gives the Rust compiler generic code to instantiate and optimise.
use std::collections::{BTreeSet, BinaryHeap, HashMap};

fn main() {
    let mut groups: HashMap<usize, BTreeSet<String>> = HashMap::new();

    for argument in std::env::args() {
        groups.entry(argument.len()).or_default().insert(argument);
    }
    let heap: BinaryHeap<_> = groups.into_iter().collect();
    println!("{:#?}", heap.into_sorted_vec());
}
