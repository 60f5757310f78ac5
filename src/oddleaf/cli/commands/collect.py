"""`oddleaf collect`."""

import signal
import socket
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from oddleaf.cli.common import console, extras, options
from oddleaf.errors import InputError, require_share, some


def collect(
    items: options.Items,
    output: Annotated[
        Path, Option("-o", "--output", metavar="FILE", help="The store; an existing one goes on.")
    ] = Path("answers.sqlite"),
    per_person: Annotated[
        int, Option(min=1, metavar="N", help="How many answers each participant is asked for.")
    ] = 100,
    features: options.Features = None,
    random_share: options.RandomShare = 0.1,
    prompt: Annotated[
        str, Option(metavar="TEXT", help="The question on the page.")
    ] = "Which is the odd one out?",
    host: Annotated[
        str, Option(metavar="ADDRESS", help="With any but this machine's own, links get tokens.")
    ] = "127.0.0.1",
    port: Annotated[
        int, Option(min=0, max=65535, metavar="P", help="0 takes any free one.")
    ] = 8000,
    tokens: Annotated[
        bool, Option("--tokens", help="Give participants' links a token on this machine too.")
    ] = False,
    where: options.Where = None,
    sheet: options.Sheet = None,
) -> None:
    """Serve a page that asks odd-one-out questions, and store the answers."""
    extras.require_extra("collect", "collect")
    import numpy as np
    import uvicorn

    from oddleaf.cli.common.inputs import read_item_features
    from oddleaf.collect.app import Study, application
    from oddleaf.collect.chooser import Chooser
    from oddleaf.collect.guards import is_loopback
    from oddleaf.collect.ledger import Ledger
    from oddleaf.formats.lists.items import read_items

    require_share("--random-share", random_share)
    listed = read_items(items, where, sheet)
    store = Path(console.destination(output, [items], "store"))
    vectors = read_item_features(features, None)
    with _listening(host, port) as listener, closing(Ledger(store, listed.names)) as ledger:
        # A proxy can make any request look local, so the owner always needs a token.
        local = is_loopback(listener.getsockname()[0]) and not tokens
        roles = ["owner"] if local else ["owner", "participant"]
        needed = {role: ledger.secret(role) for role in roles}
        pictures = [listed.pictures[item] for item in listed.names.find(ledger.names)]
        values = vectors.of(ledger.names) if vectors else None
        chooser = Chooser(store, len(ledger.names), random_share, np.random.default_rng(), values)
        with console.progress_bar("Starting"):
            chooser.warm_up()
        sys.setswitchinterval(
            0.001
        )  # a request takes many turns at the interpreter, beside the fit
        app = application(Study(ledger, chooser, pictures, per_person, prompt, needed))
        shown = (
            socket.gethostname()
            if host in ("", "0.0.0.0", "::")
            else f"[{host}]"
            if ":" in host
            else host
        )
        for role, path in (("participant", ""), ("owner", "owner")):
            link = f"http://{shown}:{listener.getsockname()[1]}/{path}"
            print(f"{role:<12} {link}{f'?token={needed[role]}' if role in needed else ''}")
        print(f"{'items':<12} {len(ledger.names):,}: {some(listed.names)}")
        print(f"{'store':<12} {store}; Ctrl-C stops", flush=True)
        config = uvicorn.Config(
            app, log_level="warning", limit_concurrency=1000, timeout_graceful_shutdown=3
        )
        server = uvicorn.Server(config)
        # A closed terminal ends the study as Ctrl-C does, unless it runs under nohup.
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
            signal.signal(signal.SIGHUP, lambda *_: setattr(server, "should_exit", True))
        with suppress(KeyboardInterrupt):
            server.run([listener])


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except (OSError, TypeError, UnicodeError) as error:
        raise InputError(
            f"cannot listen on {host}, port {port}: {error}; try another --port or --host"
        ) from None
    # Else a reply's last packet waits for an acknowledgement, some 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
