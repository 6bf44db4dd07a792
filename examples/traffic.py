"""A day at the shop. It is the same each time, so the map's counts are known."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

from scripts.processes import Failure

CUSTOMERS = 100
CUSTOMERS_AT_ONCE = 4
PRODUCTS = ("1001", "1002", "1003", "1004", "1005")
DELIVERIES = len(PRODUCTS)
GOOD_CARD = "4242424242424242"
TROUBLED_CARD = "4000000000000119"


def _request(browser: HTTPConnection, path: str, expected: int, form: str | None = None) -> None:
    if form is None:
        browser.request("GET", path)
    else:
        browser.request("POST", path, form, {"Content-Type": "application/x-www-form-urlencoded"})
    response = browser.getresponse()
    response.read()
    if response.status != expected:
        raise Failure(f"the shop answered {path} with {response.status}, not {expected}")


def _shop(port: int, customer: int) -> None:
    """Each customer looks at three products, and every other one buys two of them."""
    products = [PRODUCTS[(customer + offset) % len(PRODUCTS)] for offset in range(3)]
    with closing(HTTPConnection("127.0.0.1", port, timeout=20)) as browser:
        _request(browser, "/", 200)
        for product in products:
            _request(browser, f"/products/{product}", 200)
        if customer % 2 == 0:
            card, status = (TROUBLED_CARD, 502) if customer % 20 == 0 else (GOOD_CARD, 201)
            form = urlencode({"products[]": products[:2], "card": card}, doseq=True)
            _request(browser, "/checkout", status, form)


def visit(port: int) -> None:
    with ThreadPoolExecutor(CUSTOMERS_AT_ONCE) as pool:
        list(pool.map(partial(_shop, port), range(CUSTOMERS)))


def deliver(inbox: Path) -> None:
    """Drops a delivery note for each product. A note appears whole or not at all."""
    draft = inbox.with_name("delivery-note")
    for product in PRODUCTS:
        draft.write_text(json.dumps({"product": product, "quantity": 24}))
        draft.rename(inbox / f"{product}.json")
