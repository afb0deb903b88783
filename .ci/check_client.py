"""Create and predict with `handful-client`, installed alone, on the server at the given address."""

import asyncio
import sys
from importlib.util import find_spec
from pathlib import Path
from uuid import uuid4

from handful.client import AsyncClient, Client
from handful.client.errors import NotFoundError

EXAMPLES = Path(__file__).parents[1] / "examples" / "tickets.json"
url, name = sys.argv[1], uuid4().hex


async def predict() -> str:
    async with AsyncClient(url) as client:
        return (await client.predict(name, "The app crashes when I open it"))[0].label


assert not any(map(find_spec, ("handful.core", "numpy", "pandas", "torch")))
with Client(url) as client:
    client.create(name, EXAMPLES, method="prototype")
    assert client.predict(name, "Why are there two payments on my card?")[0].label == "billing"
    assert asyncio.run(predict()) == "bug"
    client.delete(name)
    try:
        client.show(name)
    except NotFoundError:
        print(f"The light client in {Path(sys.prefix).name} creates and predicts.")
    else:
        sys.exit("A deleted classifier was shown.")
