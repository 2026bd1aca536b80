"""The words that other trackers and people's sheets have for a status, a priority, a yes and a no."""

import re
import unicodedata


def folded(text: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).casefold())


def _by_word(meanings: dict[str, str]) -> dict[str, str]:
    return {folded(word): meaning for meaning, words in meanings.items() for word in (meaning, *words.split())}


STATUSES = _by_word(
    {
        "open": "todo new pending ready backlog notstarted unstarted triage planned reopened pinned no false"
        " selectedfordevelopment upnext incomplete offen àfaire pendiente pendente 未着手 未开始 대기",
        "in_progress": "doing started active work wip hooked ongoing inprocess workingonit"
        " inarbeit inbearbeitung encours encurso enprogreso enproceso emandamento 進行中 対応中 进行中 진행중",
        "in_review": "review human testing qa codereview underreview needsreview readyforreview",
        "blocked": "deferred waiting onhold hold paused draft someday stuck suspended"
        " blockiert bloqué bloqueado 保留 보류",
        "done": "closed complete completed finished resolved fixed yes true x erledigt fertig abgeschlossen"
        " terminé fait hecho hecha completado completada terminado terminada concluído feito 完了 完成 已完成 완료",
        "cancelled": "canceled cancel deleted archived wontdo wontfix duplicate rejected notplanned declined"
        " abgebrochen annulé cancelado cancelada 中止 已取消 취소",
    }
)
PRIORITIES = _by_word(
    {
        "urgent": "critical highest blocker 0 p0 dringend urgente 緊急 紧急 긴급",
        "high": "h top major 1 p1 hoch haute alta 高 높음",
        "medium": "m med normal second none nopriority 2 p2 mittel moyenne media média 中 보통",
        "low": "l later lowest minor trivial 3 p3 4 p4 niedrig basse baja baixa 低 낮음",
    }
)
TICK = r"[✓✔☑✅√]\ufe0f?"
# Excel saves TRUE and FALSE in its own language.
YES = re.compile(
    rf"(?i)y|yes|true|x|\[x\]|1([.,]0)?|100 ?%|checked|done|completed?|{TICK}|ja|oui|s[iíì]|sim|да|はい|済|是|예"
    "|wahr|vrai|verdadero|verdadeiro|vero|waar|sant|sann|sand|tosi|prawda|pravda|igaz|doğru|истина"
)
NO = re.compile(
    r"(?i)n|no|false|\[ ?\]|0([.,]0)?|0 ?%|unchecked|[-–—☐✗✘❌]|nein|nee|nej|non|não|нет|いいえ|未|否|아니[오요]"
    "|falsch|faux|falso|onwaar|falskt?|usann|epätosi|fałsz|nepravda|hamis|yanlış|ложь"
)
# What people type to say that a cell is empty.
NOBODY = re.compile(r"(?i)[-–—?]+|n/a|none|tbd|tbc|unassigned|not assigned|nobody|sin asignar|なし|未定|无|없음")


def meaning_of(written: str, meanings: dict[str, str]) -> str:
    """Return the status or priority that a text names, also after a rank, as in “2 - High”, or else nothing."""
    if meanings is STATUSES and re.fullmatch(TICK, written):
        return "done"
    spellings = (written.removesuffix(".0"), re.sub(r"(?i)^p?\d+\W+(?=[^\W\d])", "", written))
    return next((meanings[word] for word in map(folded, spellings) if word in meanings), "")


def status_of_section(name: str) -> str:
    """Return the status that a heading or a board's list is named after. “Work” is rather a topic."""
    return "" if folded(name) in ("work", "human", "x", "yes", "true") else STATUSES.get(folded(name), "")
