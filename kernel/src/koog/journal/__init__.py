"""The journal: its entries, the store contract, and everything that is read from entries."""

from koog.journal._agenda import Agenda, Due
from koog.journal._checkpoints import AgentCheckpoint
from koog.journal._decisions import Answer, Approve, Decision, Deny
from koog.journal._entry import FORMAT_VERSION, Entry
from koog.journal._errors import stored_error
from koog.journal._held import HeldSession
from koog.journal._inbox import InboxItem
from koog.journal._index import InboxRow, IndexHit, IndexRow, IndexUpdate, SessionIndex
from koog.journal._memory import MemoryStore
from koog.journal._path import EntryPath
from koog.journal._requests import StoredRequest
from koog.journal._session import Charge, Session
from koog.journal._sessions import Sessions
from koog.journal._status import SessionStatus
from koog.journal._store import Claim, SessionInfo, SessionPage, Store
from koog.journal._transcript import ContextReadingSource, ContextState, estimate_tokens
from koog.prompt._pending import PendingCall

__all__ = [
    "FORMAT_VERSION",
    "Agenda",
    "AgentCheckpoint",
    "Answer",
    "Approve",
    "Charge",
    "Claim",
    "ContextReadingSource",
    "ContextState",
    "Decision",
    "Deny",
    "Due",
    "Entry",
    "EntryPath",
    "HeldSession",
    "InboxItem",
    "InboxRow",
    "IndexHit",
    "IndexRow",
    "IndexUpdate",
    "MemoryStore",
    "PendingCall",
    "Session",
    "SessionIndex",
    "SessionInfo",
    "SessionPage",
    "SessionStatus",
    "Sessions",
    "Store",
    "StoredRequest",
    "estimate_tokens",
    "stored_error",
]
