"""A study on the internet, by the recipe in the docs. `make browsers` runs it, with nginx."""

import os
import re
import socket
import subprocess
import time
from pathlib import Path

import pytest

import oddleaf
from tests.collect.test_ask_page import shown, with_pictures

SETTINGS = """per_person = 2
consent = "May we?"
completion_code = "C0DE"
redirect = "{site}/paid?id={{id}}"
"""
OUTSIDE = """user root; daemon off; master_process off;
pid {0}/pid; error_log {0}/nginx.log; events {{}}
http {{
    access_log off;
    client_body_temp_path {0}; proxy_temp_path {0}; fastcgi_temp_path {0};
    uwsgi_temp_path {0}; scgi_temp_path {0};
    {1}
}}
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(params=["/study/", "/"])
def behind_nginx(request, serve, tmp_path):
    outer, inner, programs = free_port(), free_port(), Path(os.environ["ODDLEAF_PROGRAMS"])
    docs = Path(__file__).parents[2] / "docs"
    [recipe] = (
        found
        for page in docs.rglob("*.md")
        for found in re.findall(r"(?s)```nginx\n(.*?)```", page.read_text())
    )
    for written, here in {
        "listen 443": f"listen 127.0.0.1:{outer}",
        ":8000": f":{inner}",
        "/etc/ssl/lab.example.org": f"{tmp_path}/site",
        "/study/": request.param,
    }.items():
        recipe = recipe.replace(written, here)
    (tmp_path / "nginx.conf").write_text(OUTSIDE.format(tmp_path, recipe))
    certificate = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout site.key -out site.pem"
    )
    subprocess.run([programs / "openssl", *certificate.split()], cwd=tmp_path, check=True)
    with_pictures(tmp_path, 5)
    site = f"https://127.0.0.1:{outer}"
    server = serve("--url", site + request.param, port=inner, settings=SETTINGS.format(site=site))
    command = [programs / "nginx", "-e", "stderr", "-p", tmp_path, "-c", tmp_path / "nginx.conf"]
    with subprocess.Popen(command) as nginx:
        try:
            while not (tmp_path / "pid").exists():
                assert nginx.poll() is None
                time.sleep(0.05)
            yield server
        finally:
            nginx.terminate()


def test_from_prolifics_link_to_its_completion_address(browser, behind_nginx, expect):
    server, context = behind_nginx, browser.new_context(ignore_https_errors=True)
    tab = context.new_page()
    tab.goto(server.link.partition("?")[0])
    expect(tab.locator("body")).to_contain_text("link is incomplete")
    tab.goto(f"{server.link}&PROLIFIC_PID=5f1a&STUDY_ID=s&SESSION_ID=n")
    for button in ("#agree", "#choices button >> nth=0", "#choices button >> nth=1"):
        shown(tab)
        assert button == "#agree" or tab.evaluate("document.images[2].naturalWidth") == 600
        tab.click(button)
    expect(tab).to_have_url(re.compile(r"/paid\?id=5f1a$"))
    [who] = set(oddleaf.read_triplets(server.store).participants)
    tab.goto(server.owner_link)
    expect(tab.locator("#people")).to_contain_text(f"{who}finished")
    address = tab.get_by_text("list for paying").evaluate("link => link.href")
    assert f"{who},5f1a,n," in tab.evaluate("to => fetch(to).then(got => got.text())", address)
    context.close()
