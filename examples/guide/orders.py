"""Adds up the orders of known customers. It looks for each customer in a list, where a set would do."""

import json


def load_orders() -> list[dict[str, int]]:
    return [json.loads(f'{{"customer": {number * 7 % 6000}, "cents": {number}}}') for number in range(20000)]


def total_of_known(orders: list[dict[str, int]], customers: list[int]) -> int:
    total = 0
    for order in orders:
        if order["customer"] in customers:
            total += order["cents"]
    return total


def main() -> None:
    print(total_of_known(load_orders(), list(range(3000))), "cents")


if __name__ == "__main__":
    main()
