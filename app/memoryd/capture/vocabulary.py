"""What programmers talk about: the words that tell a way of working from a detail of the program being written."""

from memoryd.capture.phrases import Words, word_set

# What an agent does at work.
WORK_VERBS = word_set("""
    add address alphabetize amend annotate answer apologise apologize ask assume avoid be branch build bump bundle call
    catch change check cite clean comment commit communicate confirm consult cover create declare default define delete
    deploy describe do document double-check drop edit end execute explain export favor favour fix follow force
    force-push format generate give go grep guess handle hardcode hard-code implement import include indent inline
    install introduce invent keep label leave let limit link lint list log look make mark mention merge mock modify
    move name open paste pin place plan prefer prefix propose publish pull push put quote raise reach read rebase
    refactor refer reformat regenerate release rely remove rename reply report respond restart reuse review rewrite
    run search separate set ship sign skip sort speak spell split squash stage start stash stay stick stop store
    suggest summarise summarize swallow switch tag talk target tell test throw touch treat type update upgrade use
    validate verify wait work wrap write
""")
# What a program does when it runs. An order with one of these is most often a specification.
PROGRAM_VERBS = word_set("""
    accept allow animate append block cache close collapse compute count crash disable display emit enable exit expand
    fail fall fallback fetch filter fire hide highlight load navigate overwrite parse poll print process prompt
    redirect refresh reject reload render reset retry return save scroll select send show sync trigger truncate
""")
PROGRAM_PARTS = word_set("""
    user users customer customers button buttons page screen modal dialog sidebar navbar header footer dropdown menu
    form field column row rows spinner tooltip banner icon cursor cart click clicks clicked request response payload
    input empty null nil missing fails timeout red green blue grey gray black yellow orange purple
""")
# Of these, only the plural or the bare word is listed where "the test" or "a commit" would be one in particular.
PRACTICES = word_set("""
    abbreviations annotations answers apologies assertions attribution branch branches camelcase changelog ci classes
    co-author co-authored-by comments commit commits committing components constants convention conventions
    dashes dependencies deps diffs docs docstring docstrings documentation em-dashes emoji emojis endpoints enums
    exceptions explanations exports filenames fixtures force-push functions globals hints identifiers imports
    indentation interfaces jargon jsdoc kebab-case lint linter lockfile logging main master merge methods migrations
    mocks modules names naming packages pascalcase pr preamble prs push pushing queries quotes rebase releases replies
    responses scripts secrets semicolons snake_case spelling squash styles sudo summaries tdd ternaries tests
    timestamps todos typecheck types utc variables
""")
# What a project has one of, so that a new value replaces the old.
SETTINGS = word_set("""
    branch bucket cluster command database db directory domain folder formatter framework host linter manager name
    port prefix prod production region registry remote runner server staging timezone url version
""")
# Each line holds things that do the same job, so that choosing one gives up the others.
_RIVALS = """
    npm pnpm yarn bun
    pip uv poetry pipenv conda pdm
    jest vitest mocha jasmine
    pytest unittest
    playwright cypress selenium puppeteer
    black ruff autopep8 yapf flake8 pylint
    mypy pyright
    prettier biome dprint
    webpack vite rollup esbuild parcel
    maven gradle bazel
    docker podman
    postgres postgresql mysql mariadb sqlite mongodb mongo
    prisma drizzle typeorm sequelize knex
    react vue svelte angular
    redux zustand mobx jotai
    tailwind styled-components sass scss
    axios fetch ky
    httpx requests aiohttp
    moment dayjs date-fns luxon
    zod yup joi valibot
    pathlib os.path
    pandas polars
    flask fastapi django
    typescript javascript
    bash zsh fish powershell
    rg ripgrep grep
    terraform pulumi cloudformation
    heroku vercel netlify fly.io
    jira linear
    tabs spaces
    single double
    camelcase snake_case kebab-case pascalcase
    rebase merge squash
    british american
    metric imperial
    short brief concise terse detailed verbose
    english german french spanish portuguese italian dutch polish russian turkish chinese japanese korean
"""
RIVALS = {name: line.split()[0] for line in _RIVALS.strip().split("\n") for name in line.split()}
_ALSO_PLAIN_WORDS = word_set("single double fetch requests moment black short detailed verbose linear metric")


def is_practice(words: Words) -> bool:
    """Whether they name a tool, a convention or something that an agent makes again and again."""
    return any(word in PRACTICES for word in words) or names_a_tool(words)


def names_a_tool(words: Words) -> bool:
    names = {name for word in words for name in word.strip("`").split()}
    known = names & RIVALS.keys()
    return bool(known - _ALSO_PLAIN_WORDS) or len({RIVALS[name] for name in known}) < len(known)
