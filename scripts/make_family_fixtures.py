#!/usr/bin/env python3
"""Writes tests/fixtures/families: a tiny random model of each family but BERT, with its tokenizer,
and what Hugging Face and PyTorch compute with them.

Needs: pip install torch transformers sentencepiece protobuf
"""

import io
import json
import random
import shutil
import tempfile
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers
from make_fixtures import EPISODE, FIXTURES, LOSSES, train_ten_steps
from reference_losses import Episode, Sentence
from safetensors.torch import save_file
from sentencepiece import sentencepiece_model_pb2
from tokenizers import AddedToken, Regex, Tokenizer, models, processors, trainers
from tokenizers import normalizers as normalisers
from tokenizers import pre_tokenizers as cutters

SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
SAMPLES = (FIXTURES / "scripts.txt").read_text(encoding="utf-8").strip("\n").split("\n")
TEXTS = [text for text, _ in EPISODE]
WITH_ADDED = ["Ana met  Luigi’s, at Luigi in New Rome", "xLuigi NEW ROME it'll we've 'S"]
LONG = 130  # tokens, which is past the last class of MPNet's distances
SIZES = {"num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": LONG + 2}
# Replacements of one character by none, one and several, and of two by one.
RULES = {"\u200b": "", "\t": " ", "\u00a0": " ", "\u3000": " ", "Ａ": "A", "…": "...", "ﬁ": "fi"}
RULES |= {"½": "1⁄2", "e\u0308": "ë", "o\u0308": "ö"}


def with_added_words(tokenizer: Tokenizer) -> Tokenizer:
    tokenizer.add_special_tokens(SPECIALS)
    tokenizer.add_tokens(
        [
            AddedToken("Luigi", single_word=True, lstrip=True, normalized=False),
            AddedToken("New Rome", rstrip=True, normalized=True),
        ]
    )
    return tokenizer


def byte_level_bpe() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = cutters.ByteLevel(add_prefix_space=False)
    alphabet = cutters.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=380, special_tokens=SPECIALS, initial_alphabet=alphabet
    )
    tokenizer.train_from_iterator(SAMPLES + [f" {text}" for text in TEXTS] * 3, trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), True, False)
    return with_added_words(tokenizer)


def charsmap() -> bytes:
    """SentencePiece compiles its rules only as it trains."""

    def in_hex(text: str) -> str:
        return " ".join(f"{ord(character):X}" for character in text)

    with tempfile.NamedTemporaryFile("w") as rules:
        rules.writelines(f"{in_hex(old)}\t{in_hex(new)}\n" for old, new in RULES.items())
        rules.flush()
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TEXTS),
            model_writer=model,
            model_type="char",
            normalization_rule_tsv=rules.name,
            minloglevel=2,
        )
    proto = sentencepiece_model_pb2.ModelProto.FromString(model.getvalue())
    return bytes(proto.normalizer_spec.precompiled_charsmap)


def unigram() -> Tokenizer:
    """Pieces overlap, and some characters have none."""
    rng = random.Random(0)
    words = [f"▁{word}" for line in TEXTS + SAMPLES[:6] for word in line.split()]
    pieces = sorted({word[i : i + n] for word in words for n in (1, 3) for i in range(len(word))})
    vocabulary = [(token, 0.0) for token in SPECIALS]
    vocabulary += [(piece, round(rng.uniform(-9, -3), 4)) for piece in [*pieces, "[", "]"]]
    tokenizer = Tokenizer(models.Unigram(vocabulary, unk_id=3))
    tokenizer.normalizer = normalisers.Sequence(
        [normalisers.Precompiled(charsmap()), normalisers.Replace(Regex(" {2,}"), " ")]
    )
    tokenizer.pre_tokenizer = cutters.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    return with_added_words(tokenizer)


def wordpiece(specials: list[str], start: str, end: str) -> Tokenizer:
    tokens = [*specials, *(FIXTURES / "tiny/vocab.txt").read_text(encoding="utf-8").split()]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    tokenizer = Tokenizer(models.WordPiece(vocabulary, unk_token="[UNK]"))
    tokenizer.normalizer = normalisers.BertNormalizer()
    tokenizer.pre_tokenizer = cutters.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(
        (end, vocabulary[end]), (start, vocabulary[start])
    )
    tokenizer.add_special_tokens(["[UNK]", "[CLS]", "[SEP]"])
    return with_added_words(tokenizer) if specials else tokenizer


def make_model(family: str, tokenizer: Tokenizer, labels: list[str]) -> Any:
    """Every tensor is random. The padding's rows are never used, so they may learn."""
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=tokenizer.get_vocab_size(),
        hidden_size=8,
        **{"hidden_dim" if family == "distilbert" else "intermediate_size": 12},
        **SIZES,
        **({"id2label": dict(enumerate(labels))} if labels else {}),
    )
    kind = transformers.AutoModelForTokenClassification if labels else transformers.AutoModel
    model = kind.from_config(config).eval()
    model.base_model.pooler = None
    for name, weight in model.named_parameters():
        is_scale = weight.dim() == 1 and name.endswith("weight")
        weight.data.normal_(0.7 if is_scale else 0.0, 0.3)
    if labels:  # so that no tag wins everywhere
        logits = model(torch.tensor([tokenizer.encode(" ".join(TEXTS)).ids])).logits[0]
        model.classifier.bias.data -= logits.mean(0).detach()
    return model


def with_markers(model: Any, tokenizer: Tokenizer) -> Any:
    encoder = model.base_model.double()
    words = encoder.embeddings.word_embeddings
    markers = words.weight.data[[tokenizer.token_to_id("["), tokenizer.token_to_id("]")]]
    words.weight = torch.nn.Parameter(torch.cat([words.weight.data, markers]))
    return encoder


def make_episode(tokenizer: Tokenizer) -> Episode:
    """Each word is read as if it followed a space."""
    sentences = []
    for text, spans in EPISODE:
        words = text.split()
        pieces = [tokenizer.encode(f" {word}", add_special_tokens=False).ids for word in words]
        sentences.append(Sentence(words, pieces, spans))
    start, end = tokenizer.encode("").ids
    size = tokenizer.get_vocab_size()
    ways = {"who": sentences[3:5], "where": sentences[5:]}
    return Episode(sentences[:3], ways, start, end, size, size + 1)


def write_token_cases(tokenizer: Tokenizer, path: Path) -> None:
    tokenizer.encode_special_tokens = True
    with path.open("w", encoding="utf-8") as out:
        for line in SAMPLES + WITH_ADDED:
            got = tokenizer.encode(line)
            case = {"text": line, "ids": got.ids, "offsets": got.offsets}
            print(json.dumps(case, separators=(",", ":")), file=out)


def word_tags(model: Any, episode: Episode, labels: list[str]) -> str:
    """The episode as columns, with the best tag of each word's first piece."""
    lines = []
    for sentence in episode.queries + episode.all_supports():
        best = model(torch.tensor([episode.ids(sentence)])).logits[0].argmax(1)
        lines += [f"{w}\t{labels[best[sentence.token(i)]]}" for i, w in enumerate(sentence.words)]
        lines.append("")
    return "\n".join(lines)


def write_family(family: str, tokenizer: Tokenizer, labels: list[str], shard: str) -> None:
    folder = FIXTURES / "families" / family
    shutil.rmtree(folder, ignore_errors=True)
    make_model(family, tokenizer, labels).save_pretrained(folder, max_shard_size=shard)
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    write_token_cases(tokenizer, folder / "tokens.jsonl")
    episode = make_episode(tokenizer)
    if labels:
        tags = word_tags(make_model(family, tokenizer, labels), episode, labels)
        (folder / "tagged.conll").write_text(tags)

    def encoder() -> Any:
        return with_markers(make_model(family, tokenizer, labels), tokenizer)

    ids = torch.tensor([[5 + i * 7 % 199 for i in range(LONG)]])
    expected = {"long/hidden": encoder()(ids).last_hidden_state[0].detach()}
    for case in ("ce", "neighbor"):
        model = encoder()
        loss = LOSSES[case](model, episode)
        loss.backward()
        expected[f"{case}/loss"] = loss.detach().reshape(1)
        expected |= {f"{case}/{name}": weight.grad for name, weight in model.named_parameters()}
    expected |= train_ten_steps(encoder(), episode)
    singles = {name: tensor.float().contiguous() for name, tensor in expected.items()}
    save_file(singles, folder / "expected.safetensors")


def main() -> None:
    bio = ["I-who", "B-where", "O", "B-who", "I-where"]
    write_family("roberta", byte_level_bpe(), bio, "1GB")
    write_family("xlm-roberta", unigram(), [], "1GB")
    write_family("distilbert", wordpiece([], "[CLS]", "[SEP]"), ["O", "I-who", "I-where"], "8KB")
    write_family("mpnet", wordpiece(SPECIALS, "<s>", "</s>"), [], "1GB")


if __name__ == "__main__":
    main()
