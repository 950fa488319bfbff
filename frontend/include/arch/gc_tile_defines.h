// A stand-in for the Poplar SDK's header of this name. Its constants follow, from ipujit's tables.
#pragma once

