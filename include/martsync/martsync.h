#pragma once

/// All of the library. docs/library.md is its manual.

#include "martsync/custom.h"
#include "martsync/memory_source.h"
#include "martsync/project.h"
#include "martsync/project_builder.h"
