from crfrepair.clarification.model import CLASSES
from crfrepair.clarification.quotes import DialogueTurn
from crfrepair.datasets.readers.dialogue_acts import Conversation
from crfrepair.recipes.clarification import augment_conversations, merge_utterances
from crfrepair.recipes.clarification_replies import SYNTHETIC_CORPUS

TURNS = [
    DialogueTurn("A", "We planted the beans on Monday."),
    DialogueTurn("B", "Right."),
    DialogueTurn("B", "Which beans?"),
    DialogueTurn("A", "I bought them at the market."),
]
CONVERSATION = Conversation("garden", "swda", TURNS, ["sd", "b", "request", "sd"], CLASSES)


def test_merged_turn_keeps_the_class_of_any_utterance():
    merged = merge_utterances(CONVERSATION)
    assert (merged.turns[1].text, merged.acts) == ("Right. Which beans?", ["sd", "request", "sd"])


def test_generated_replies_are_expanded_and_labelled():
    conversations = list(augment_conversations([CONVERSATION], excerpt_count=400))
    assert conversations[0] == CONVERSATION
    assert {conversation.name for conversation in conversations} == {"garden"}
    replies = [
        (act, turn.text)
        for conversation in conversations
        for turn, act in zip(conversation.turns, conversation.acts, strict=True)
        if act and conversation.corpus == SYNTHETIC_CORPUS
    ]
    assert {act for act, _ in replies} == {"request", "request+check", "check", "other"}
    assert not set("(){}|") & {character for _, text in replies for character in text}
