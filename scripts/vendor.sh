#!/usr/bin/env bash
# Copies the web page's libraries, with their licences, from npm. To upgrade one, change its version and run this.
set -euo pipefail
vendor=$(cd "$(dirname "$0")/../app/memoryd/api/web/static/vendor" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# take PACKAGE@VERSION FILE[:NEW_NAME]...
take() {
    local folder=$vendor/${1%@*}
    rm -rf package "$folder"
    tar -xzf "$(npm pack --silent --ignore-scripts "$1")"
    shift
    for file in LICENSE "$@"; do
        mkdir -p "$(dirname "$folder/${file#*:}")"
        # A browser resolves no bare name without an inline import map, and the source maps are not shipped.
        sed -e 's|from"preact"|from"./preact.js"|' -e '/^\/\/# sourceMappingURL=/d' "package/${file%:*}" >"$folder/${file#*:}"
    done
}

take preact@11.3.0 dist/preact.mjs:preact.js hooks/dist/hooks.mjs:hooks.js
take htm@3.1.1 dist/htm.mjs:htm.js
take diff@10.0.1 libesm/diff/base.js libesm/diff/word.js libesm/util/string.js libesm/util/yield.js
take eventsource-parser@3.1.1 dist/index.js:index.js
