"""The data that `brisk html` packs into its page."""

import base64
import json
import re
import zlib


def page_data(brisk, *arguments):
    packed = re.search(r'<script id="data"[^>]*>(.*?)</script>', brisk("html", "-o", "-", *arguments), re.S)[1]
    return json.loads(zlib.decompress(base64.b64decode(packed)))
