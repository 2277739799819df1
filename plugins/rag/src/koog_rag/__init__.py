"""Search over your own documents: embed them, keep the vectors, and give an agent the tool."""

from koog.llm import Embedder
from koog_rag._documents import Document, Where
from koog_rag._embedders import LLMEmbedder, MockEmbedder
from koog_rag._indexing import IndexProgress, IndexReport, index_folder
from koog_rag._memory import InMemoryVectorStore
from koog_rag._ranking import Reranker
from koog_rag._storage import EmbeddingStorage, SearchMode
from koog_rag._store import IndexState, VectorBatch, VectorRow, VectorStore
from koog_rag._tool import DocumentSearch
from koog_rag._vector import (
    Score,
    ScoreMetric,
    SearchResult,
    Vector,
    VectorError,
    rank_by_similarity,
)

__all__ = [
    "Document",
    "DocumentSearch",
    "Embedder",
    "EmbeddingStorage",
    "InMemoryVectorStore",
    "IndexProgress",
    "IndexReport",
    "IndexState",
    "LLMEmbedder",
    "MockEmbedder",
    "Reranker",
    "Score",
    "ScoreMetric",
    "SearchMode",
    "SearchResult",
    "Vector",
    "VectorBatch",
    "VectorError",
    "VectorRow",
    "VectorStore",
    "Where",
    "index_folder",
    "rank_by_similarity",
]
