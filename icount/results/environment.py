"""What a run was measured on. A field is None where the source of the results did not say."""

from pydantic import BaseModel, ConfigDict, Field

NO_DISPATCH = "none"
"""The CPU level of torch's kernels where no case used torch. It matches any other."""


class Record(BaseModel):
    """Base of everything stored. Unknown keys are kept, so a copy of a file loses nothing."""

    model_config = ConfigDict(frozen=True, extra="allow", allow_inf_nan=False, defer_build=True)


class Torch(Record):
    version: str
    commit: str | None = None
    file: str | None = None
    cuda: str | None = None


class Python(Record):
    version: str
    executable: str | None = None
    compiler: str | None = None


class Git(Record):
    """The repository that holds the definitions, or else the working folder."""

    commit: str
    dirty: bool = False
    url: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """The web page of its remote `origin`, for links to its files."""


class Origin(Record):
    """Where one of `imports` came from."""

    file: str | None = None
    version: str | None = None
    digest: str | None = None
    """A hash of the package's loaded code."""


class Counting(Record):
    engine: str
    pricing: str
    """The version of the price list, or `none`."""
    dispatch: str = NO_DISPATCH
    """The CPU level of the kernels that were counted, or `none` without torch."""
    fixed_addresses: bool = True
    allocator: str = "pymalloc"


class Loaded(Record):
    """The very code that was measured, to which resuming, merging and clusters hold each part."""

    code: dict[str, str] = Field(default_factory=dict)
    """A digest of each package, lone module, library and file of data, by its path."""
    search: dict[str, str] = Field(default_factory=dict)
    """The variables that say where code is looked for."""
    folders: list[str] = Field(default_factory=list)
    """Every `path` of the definitions, those of other shards too."""
    built: str | None = None
    """For a commit in a worktree, a digest of its id and of the command that built it."""
    command: str | None = Field(default=None, exclude_if=lambda value: value is None)
    """That command, with secrets masked."""


class Environment(Record):
    torch: Torch | None = None
    python: Python | None = None
    libc: str | None = None
    valgrind: str | None = None
    cpu: str | None = None
    arch: str | None = None
    git: Git | None = None
    imports: dict[str, Origin] = Field(default_factory=dict)
    env: dict[str, str] = Field(default_factory=dict)
    """The variables that the user gave, with secrets masked."""
    counting: Counting | None = None
    timing_dispatch: str | None = None
    """The CPU level of the kernels that were timed, or `none` without torch."""
    loaded: Loaded | None = Field(default=None, exclude_if=lambda value: value is None, repr=False)

    @property
    def states_env(self) -> bool:
        """False where an empty `env` only means that the source does not say."""
        return "env" in self.model_fields_set

    def flattened(self) -> dict[str, str]:
        """Every known fact under a dotted name, such as `torch.version`, but for `loaded`."""
        facts = _flatten("", self.model_dump(exclude_none=True, exclude={"loaded"}))
        for key in ("counting.dispatch", "timing_dispatch"):
            if facts.get(key) == NO_DISPATCH:
                del facts[key]
        return facts


def _flatten(prefix: str, value: object) -> dict[str, str]:
    if not isinstance(value, dict):
        return {prefix[:-1]: str(value)}
    return {
        name: text
        for key, item in value.items()
        for name, text in _flatten(f"{prefix}{key}.", item).items()
    }
