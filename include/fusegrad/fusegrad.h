// The whole library.
#pragma once

#include "fusegrad/classifier_task.h"
#include "fusegrad/error.h"
#include "fusegrad/gpt_task.h"
#include "fusegrad/layers.h"
#include "fusegrad/losses.h"
#include "fusegrad/model_file.h"
#include "fusegrad/predictor_task.h"
#include "fusegrad/ranks.h"
#include "fusegrad/trainer.h"
#include "fusegrad/training.h"
