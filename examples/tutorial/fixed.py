"""Totals a day's orders by customer, and skips those that were sent twice."""

import random


def make_lines(count):
    numbers = random.Random(1)
    return [
        f"{numbers.randrange(count)},customer-{numbers.randrange(50)},{numbers.randrange(9999)}"
        for _ in range(count)
    ]


def parse_orders(lines):
    orders = []
    for line in lines:
        number, customer, cents = line.split(",")
        orders.append((int(number), customer, int(cents)))
    return orders


def drop_duplicates(orders):
    seen = set()
    unique = []
    for order in orders:
        if order[0] not in seen:
            seen.add(order[0])
            unique.append(order)
    return unique


def total_by_customer(orders):
    totals = {}
    for _, customer, cents in orders:
        totals[customer] = totals.get(customer, 0) + cents
    return totals


def main():
    orders = drop_duplicates(parse_orders(make_lines(20_000)))
    totals = total_by_customer(orders)
    print(f"{len(orders)} orders from {len(totals)} customers, {sum(totals.values())} cents")


if __name__ == "__main__":
    main()
