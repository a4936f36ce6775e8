"""Built-in problems. Each is a function that returns a model, written on the public builder, and
has an entry point in the group `ddplan.domains`, as another package's may."""

from ddplan.domains.coffee import coffee
from ddplan.domains.network import network
from ddplan.domains.relay import relay
from ddplan.domains.rocksample import rocksample
from ddplan.domains.slots import slot_filling
from ddplan.domains.sysadmin import sysadmin
from ddplan.domains.tag import tag
from ddplan.domains.tiger import tiger

__all__ = ["coffee", "network", "relay", "rocksample", "slot_filling", "sysadmin", "tag", "tiger"]
