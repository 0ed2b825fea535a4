"""Reading what an HTML report holds, packed or not."""

import base64
import json
import re
import zlib


def all_text(path):
    page = path.read_text()
    packed = []
    for text in re.findall(r'id="cases-\d+">(.*?)</script>', page):
        if cases := json.loads(text):
            packed += [cases["rows"], *cases["chunks"]]
    return page + "".join(zlib.decompress(base64.b64decode(it), -15).decode() for it in packed)
