"""The training loop that all the sequence models share."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from crfrepair.atomic_file import atomic_write
from crfrepair.recipes.neural.batches import DEVICE, WordTable, group_by_length
from crfrepair.recipes.samples import Block
from crfrepair.recipes.settings import Schedule

_WARMUP_FRACTION, _DECAY_FRACTION = 0.05, 0.8
_SAVE_INTERVAL = 100

log = logging.getLogger(__name__)


def fit_model(
    model: torch.nn.Module,
    blocks: Sequence[Block],
    schedule: Schedule,
    seed: int,
    state_path: Path | None = None,
) -> None:
    """Minimise the cross-entropy with the targets of `blocks` by AdamW, with linear warm-up and decay.

    With `state_path`, the training state is saved there periodically, and training resumes from that file.
    """
    table, generator = WordTable(blocks), np.random.default_rng(seed)
    parameters = [parameter for parameter in model.to(DEVICE).train().parameters() if parameter.requires_grad]
    optimizer = torch.optim.AdamW(
        parameters, betas=(0.9, 0.98), weight_decay=schedule.weight_decay, fused=True
    )
    saved_position = 0, 0
    if state_path and state_path.exists():
        saved_position, model_state, optimizer_state = torch.load(state_path, DEVICE)
        model.load_state_dict(model_state)
        optimizer.load_state_dict(optimizer_state)
    for epoch in range(schedule.epochs):
        starts, ends = table.sample_windows(*schedule.window_lengths, schedule.fluent_rate, generator)
        groups = group_by_length(ends - starts, schedule.batch_words, generator)
        batches = table.iterate_batches(starts, ends, groups)
        total_loss = torch.zeros((), device=DEVICE)
        for step, batch in enumerate(
            tqdm(batches, f"epoch {epoch + 1}", len(groups), False, disable=None), 1
        ):
            if (epoch, step) <= saved_position:
                continue
            progress = (epoch + step / len(groups)) / schedule.epochs
            factor = min(progress / _WARMUP_FRACTION, (1 - progress) / _DECAY_FRACTION, 1)
            optimizer.param_groups[0]["lr"] = schedule.learning_rate * factor
            with _autocast():
                logits = model(batch.word_ids, batch.inputs, batch.is_word)
            loss = -(logits.float().log_softmax(-1) * batch.targets).sum() / schedule.batch_words
            optimizer.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            total_loss += loss.detach()
            if state_path and step % _SAVE_INTERVAL == 0:
                with atomic_write(state_path) as file:
                    torch.save(((epoch, step), model.state_dict(), optimizer.state_dict()), file)
                log.info("saved epoch %d, step %d of %d", epoch + 1, step, len(groups))
        log.info("epoch %d: %d steps, loss %.4f", epoch + 1, len(groups), total_loss.item() / len(groups))
    model.eval()


def _autocast() -> torch.autocast:
    """Use bfloat16 on a GPU only, since many processors emulate it slowly."""
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=DEVICE.type == "cuda")
