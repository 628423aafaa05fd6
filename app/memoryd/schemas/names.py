"""What a user or a project may be called. Hooks need this too, so it does without pydantic."""

import re

GLOBAL = "global"
MAX_NAME = 200
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
