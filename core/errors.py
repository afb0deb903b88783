"""Every error that Handful raises on purpose. Messages name the cause and the remedy.

HandfulError
├── InputError        examples, texts, tasks, configs or options that cannot be used
│   └── TooLargeError a file or body is past its limit in bytes
├── BackboneError     the pretrained encoder is missing, unsupported or not the expected one
├── CheckpointError   meta-learned or fitted weights cannot be read or used
└── DeviceError       the requested device is not there
"""

from pydantic import ValidationError

from handful.core.messages import Message


class HandfulError(Exception):
    """Its argument is a `Message` from a catalogue. Only errors that no API can report, such as
    those of the command line and the trainer, take a plain string."""

    @property
    def message(self) -> Message:
        return Message.of(self.args[0])


class InputError(HandfulError):
    pass


class TooLargeError(InputError):
    pass


class BackboneError(HandfulError):
    pass


class CheckpointError(HandfulError):
    pass


class DeviceError(HandfulError):
    pass


def explain(error: ValidationError) -> str:
    """Name each field at fault, without echoing its value."""
    faults = []
    for fault in error.errors():
        field = ".".join(map(str, fault["loc"]))
        message = fault["msg"].removeprefix("Value error, ")
        faults.append(f"{field}: {message}" if field else message)
    return "; ".join(faults)
