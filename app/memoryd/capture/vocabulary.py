"""What programmers talk about: the words that tell a way of working from a detail of the program being written."""

from memoryd.capture.phrases import Phrases, Words, word_set

# These say how to work, and so tend to outlast a task.
MANNER_VERBS = word_set("""
    address annotate answer be call default follow format indent keep leave name prefix reply respond speak spell stay
    stick talk target treat use
""")
# These change something once.
ONE_TIME_VERBS = word_set("""
    add build change clean convert create debug delete drop extract find fix generate implement investigate list look
    make migrate move read refactor remove rename replace revert review rewrite search switch undo update upgrade
""")
_OTHER_VERBS = word_set("""
    activate amend apologise apologize ask assume avoid branch bump bundle catch check cite comment commit confirm
    consult cover declare define deploy describe do document double-check edit end execute explain export force
    force-push give go grep guess handle hard-code hardcode import include inline install introduce invent label let
    limit link lint log mark mention merge mock modify open paste pin place plan propose publish pull push put quote
    raise reach rebase refer reformat regenerate release rely report restart reuse run say separate set ship sign skip
    sort split squash stage start stash stop store suggest summarise summarize support swallow tag tell test throw touch
    try type validate verify wait work wrap write
""")
# What a program does when it runs. An order with one of these is most often a specification.
PROGRAM_VERBS = word_set("""
    accept allow animate append block cache close collapse compute count crash disable display emit enable exit expand
    expire fail fall fallback fetch filter fire hide highlight load navigate overwrite parse poll print process prompt
    redirect refresh reject reload render reset retry return save scroll select send show sync trigger truncate
""")
VERBS = MANNER_VERBS | ONE_TIME_VERBS | PROGRAM_VERBS | _OTHER_VERBS
# How an agent behaves towards its user.
CONDUCT = Phrases(
    "apologize|apologise|guess|assume|say|flatter|lecture, ask me? for|before|first|permission|to|so",
    "explain|tell me? what you",
    "be more|less|so|too? concise|brief|terse|direct|blunt|verbose|succinct|chatty|honest|formal|wordy, address me as",
    "keep your|the|all? answers|replies|responses|explanations|summaries, summarize|summarise what|your|everything",
    "answer|reply|respond|talk|speak to_me|me? only? in|with",
    "write|keep commit_messages|comments|docs|docstrings|commits in",
    "check|confirm with me before|first",
)
PROGRAM_PARTS = word_set("""
    banner blue button buttons cart click clicked clicks column cursor dialog dropdown empty field footer form gray
    green grey header icon input labels left menu missing modal navbar nil null orange page payload purple red request
    response row rows screen side sidebar spinner timeout tooltip tooltips user users yellow
""")
# Of these, only the plural or the bare word is listed where "the test" or "a commit" would be one in particular.
PRACTICES = word_set("""
    abbreviations annotations answers apologies assertions attribution branch branches camelcase changelog ci classes
    co-author co-authored-by comments commit commits committing components constants convention conventions dashes
    dependencies deps descriptions diffs docs docstring docstrings documentation em-dashes emoji emojis endpoints enums
    exceptions explanations exports f-strings filenames fixtures force-push formatter functions git globals hardcode
    hints identifiers imports indentation interfaces jargon jsdoc kebab-case library lint linter lockfile logging logs
    main master merge messages methods migrations mocks modules names naming packages pascalcase pr preamble prs push
    pushing queries quotes rebase releases replies responses scripts secrets semicolons snake_case spelling squash
    styles sudo summaries tdd ternaries tests timestamps todo todos trailers typecheck types utc variables
""")
# What a project has one of, so that a new value replaces the old.
SETTINGS = word_set("""
    branch bucket cluster command database db directory domain folder formatter framework host linter manager name port
    prefix prod production region registry remote runner server staging timezone url version
""")
# Each line holds things that do the same job, so that choosing one gives up the others. The job follows the colon.
_RIVALS = """
    npm pnpm yarn bun: package manager install dependency dependencies script
    pip uv poetry pipenv conda pdm: package manager install dependency dependencies python
    jest vitest mocha jasmine: test runner framework
    pytest unittest: test runner framework
    playwright cypress selenium puppeteer: test e2e browser
    black ruff autopep8 yapf: format formatter
    mypy pyright: type check checker
    prettier biome dprint: format formatter
    webpack vite rollup esbuild parcel: build bundle bundler
    maven gradle bazel: build
    docker podman: container
    postgres postgresql mysql mariadb sqlite mongodb mongo: database db
    prisma drizzle typeorm sequelize knex: orm database
    react vue svelte angular: framework frontend
    redux zustand mobx jotai: state
    tailwind styled-components sass scss: style styling css
    axios fetch ky: http client
    httpx requests aiohttp: http client
    structlog loguru: log logger
    winston pino: log logger
    moment dayjs date-fns luxon: date
    zod yup joi valibot: validation
    pathlib os.path: path
    pandas polars: dataframe
    flask fastapi django: framework
    typescript javascript: language
    bash zsh fish powershell: shell
    rg ripgrep grep: search
    terraform pulumi cloudformation: infrastructure
    heroku vercel netlify fly.io: deploy host
    jira linear: issue ticket track
    tabs spaces: indent indentation
    single double:
    camelcase snake_case kebab-case pascalcase: name
    rebase merge squash: commit
    main master develop trunk:
    british american: spell english
    metric imperial: unit
    short brief concise terse long detailed verbose:
    monday tuesday wednesday thursday friday:
    english german french spanish portuguese italian dutch polish russian turkish chinese japanese korean:
"""
_JOBS = [
    (names.split(), job.split()) for names, _, job in (line.partition(":") for line in _RIVALS.strip().split("\n"))
]
RIVALS = {name: names[0] for names, _ in _JOBS for name in names}
"""Each name, and the first of its line."""
JOBS = {name: job for names, job in _JOBS for name in names}
ALSO_USED_TOGETHER = word_set("ruff pyright sqlite bash")
_ALSO_PLAIN_WORDS = word_set("""
    detailed develop double fetch friday linear long main master metric moment monday requests short single thursday
    trunk tuesday verbose wednesday
""")


def names_a_tool(words: Words) -> bool:
    names = {name for word in words for name in word.strip("`").split()}
    known = names & RIVALS.keys()
    return bool(known - _ALSO_PLAIN_WORDS) or len({RIVALS[name] for name in known}) < len(known)


def base_form(verb: str) -> str:
    """ "Commit" for "committing"."""
    stem = verb.removesuffix("ing").removesuffix("ed") if verb not in VERBS else verb
    return next((form for form in (stem, stem + "e", stem[:-1]) if form in VERBS), stem)
