"""The entry point of koog-rag. It imports nothing but the kernel."""

from typing import Any

from koog import PluginHost, hookimpl
from koog.plugins import Factories


@hookimpl
def koog_tools() -> Factories:
    return {"rag": "koog_rag._tool:create"}


@hookimpl
def koog_stores() -> Factories:
    return {"memory.vectors": "koog_rag._memory:create"}


@hookimpl(optionalhook=True)
def koog_commands() -> Factories:
    return {"index": _index_command}


def _index_command(host: PluginHost) -> Any:
    # Declared here, since importing koog_rag loads numpy, and `koog --help` should not.
    import click

    @click.command("index", context_settings={"show_default": True})
    @click.argument("folder", type=click.Path(exists=True, file_okay=False))
    @click.option("--store", default="sqlite:///index.db", metavar="URL", help="The index.")
    @click.option("--collection", metavar="NAME", help="A separate index in that store.")
    @click.option("--model", default="local:all-minilm-l6-v2", help="The embedding model.")
    @click.option("--name", help="What sources call the folder. By default, its own name.")
    @click.option(
        "--include", multiple=True, metavar="GLOB", help="Read these files, and no others."
    )
    @click.option("--exclude", multiple=True, metavar="GLOB", help="Leave these out.")
    @click.option("--chunk-size", default=1000, help="The most characters in a passage.")
    @click.option("--language", help="Whose word stems to match, or 'none'. By default, english.")
    @click.option("--encoding", help="Of text that is not Unicode. By default, cp1252.")
    @click.option(
        "--metadata", multiple=True, metavar="KEY=VALUE", help="Label each passage, for filters."
    )
    @click.option(
        "--approximate/--exact",
        default=None,
        help="Build or drop PostgreSQL's HNSW index. By default, it stays as it is.",
    )
    @click.option("--rebuild", is_flag=True, help="First empty the index, of every folder.")
    def index(**options: Any) -> None:
        """Index a folder of documents for the rag tool.

        It reads text, Markdown, CSV and source code. For PDF, Office and HTML files, install
        koog-rag[documents].

        Run it again to embed the files that changed, and to drop those that are gone. The folder
        keeps its --language, --encoding and --metadata until you give others, or --rebuild.

        --include and --exclude take patterns as in .gitignore, and may be repeated.
        """
        from koog_rag._command import run

        run(host, **options)

    return index
