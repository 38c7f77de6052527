// Written by build.py.
var Boss = (() => {
  var __defProp = Object.defineProperty;
  var __getOwnPropDesc = Object.getOwnPropertyDescriptor;
  var __getOwnPropNames = Object.getOwnPropertyNames;
  var __hasOwnProp = Object.prototype.hasOwnProperty;
  var __export = (target, all) => {
    for (var name in all)
      __defProp(target, name, { get: all[name], enumerable: true });
  };
  var __copyProps = (to, from, except, desc) => {
    if (from && typeof from === "object" || typeof from === "function") {
      for (let key of __getOwnPropNames(from))
        if (!__hasOwnProp.call(to, key) && key !== except)
          __defProp(to, key, { get: () => from[key], enumerable: !(desc = __getOwnPropDesc(from, key)) || desc.enumerable });
    }
    return to;
  };
  var __toCommonJS = (mod) => __copyProps(__defProp({}, "__esModule", { value: true }), mod);
  var boss_exports = {};
  __export(boss_exports, {
    NoPlanApplies: () => NoPlanApplies,
    Opponent: () => Opponent
  });
  const MISSING = -17976931348623157e292;
  const FEATURE_COUNT = 4;
  const COLUMN_COUNT = 4;
  class Rules {
    numbers = Array.from({ length: COLUMN_COUNT }, () => 0);
    symbols = Array.from({ length: FEATURE_COUNT }, () => "");
    // The goal "Move", with each rule's best plans.
    goal_Move_() {
      let last_action_ = this.symbols[2];
      let boss_hp_ = this.numbers[0];
      let last_move_ = this.symbols[3];
      let player_hp_ = this.numbers[1];
      if (last_action_ !== "attack" && last_action_ !== "block") {
        if (last_action_ !== "dodge") {
          if (boss_hp_ > 98) {
            return 48;
          }
          if (boss_hp_ <= 58) {
            return 54;
          }
          if (boss_hp_ <= 90) {
            if (player_hp_ > 72) {
              return 52;
            }
            return 53;
          }
          if (last_move_ === "fireball" || last_move_ === "sweep") {
            return 49;
          }
          if (boss_hp_ > 94) {
            return 50;
          }
          return 51;
        }
        if (boss_hp_ <= 88) {
          if (boss_hp_ > 56) {
            return 42;
          }
          if (player_hp_ <= 63) {
            return 47;
          }
          if (last_move_ !== "counter" && last_move_ !== "heal" && last_move_ !== "slam") {
            return 46;
          }
          if (player_hp_ > 81) {
            return 43;
          }
          if (boss_hp_ > 32) {
            return 44;
          }
          return 45;
        }
        if (last_move_ !== "heal" && last_move_ !== "slam") {
          if (player_hp_ <= 63) {
            return 41;
          }
          if (last_move_ === "counter" || last_move_ === "sweep") {
            return 39;
          }
          return 40;
        }
        if (player_hp_ <= 129) {
          return 38;
        }
        if (boss_hp_ <= 89) {
          return 37;
        }
        if (boss_hp_ <= 91) {
          return 36;
        }
        if (player_hp_ <= 131) {
          return 35;
        }
        if (player_hp_ > 134) {
          return 31;
        }
        if (player_hp_ <= 132) {
          return 34;
        }
        if (boss_hp_ > 99) {
          return 32;
        }
        return 33;
      }
      if (last_action_ === "attack") {
        if (boss_hp_ <= 65) {
          return 13;
        }
        if (last_move_ === "counter" || last_move_ === "guard" || last_move_ === "heal") {
          if (boss_hp_ > 93) {
            if (boss_hp_ > 96) {
              return 0;
            }
            return 1;
          }
          if (last_move_ === "guard") {
            return 2;
          }
          if (boss_hp_ > 77) {
            return 3;
          }
          if (player_hp_ > 65) {
            return 4;
          }
          return 5;
        }
        if (player_hp_ > 129) {
          if (last_move_ === "slam") {
            return 6;
          }
          if (boss_hp_ > 87) {
            return 7;
          }
          return 8;
        }
        if (player_hp_ > 85) {
          if (boss_hp_ > 78) {
            return 9;
          }
          return 10;
        }
        if (boss_hp_ > 73) {
          return 11;
        }
        return 12;
      }
      if (boss_hp_ <= 65) {
        if (player_hp_ > 60) {
          if (last_move_ === "counter" || last_move_ === "heal") {
            return 25;
          }
          return 26;
        }
        if (boss_hp_ > 47) {
          if (last_move_ === "counter" || last_move_ === "heal") {
            return 27;
          }
          return 28;
        }
        if (last_move_ === "counter") {
          return 29;
        }
        return 30;
      }
      if (boss_hp_ > 91) {
        if (last_move_ === "counter" || last_move_ === "heal" || last_move_ === "sweep") {
          return 14;
        }
        if (player_hp_ > 139) {
          return 15;
        }
        return 16;
      }
      if (player_hp_ <= 60) {
        if (last_move_ === "counter" || last_move_ === "heal" || last_move_ === "sweep") {
          return 22;
        }
        if (last_move_ === "fireball") {
          return 23;
        }
        return 24;
      }
      if (last_move_ !== "counter" && last_move_ !== "heal" && last_move_ !== "slam") {
        return 21;
      }
      if (last_move_ === "counter") {
        return 17;
      }
      if (boss_hp_ > 82) {
        return 18;
      }
      if (boss_hp_ > 71) {
        return 19;
      }
      return 20;
    }
    ruleFor(goal) {
      if (goal === 0) {
        return this.goal_Move_();
      }
      return 0;
    }
    // Whether what the plan requires holds.
    applies(plan) {
      return plan >= 0;
    }
  }
  const GOAL_COUNT = 1;
  const PLAN_COUNT = 6;
  const LAYER_COUNT = 1;
  const CELL_COUNT = 54;
  const LONGEST_LIST = 1;
  const FINGERPRINT = 659120838;
  const LOWEST_REWARD = -1;
  const HIGHEST_REWARD = 1;
  const REWARD_RANGE = "[-1, 1]";
  const NUMBER_KIND = 0;
  const BOOLEAN_KIND = 1;
  const SET_KIND = 4;
  const POSITION_KIND = 5;
  const VECTOR_KIND = 6;
  const FEATURES = indexOf(["boss_hp", "player_hp", "last_action", "last_move"]);
  const FEATURE_NAMES = ["boss_hp", "player_hp", "last_action", "last_move"];
  const KINDS = [0, 0, 3, 3];
  const FIRST_COLUMN = [0, 1, 2, 3, 4];
  const SYMBOLS = [
    indexOf([]),
    indexOf([]),
    indexOf(["attack", "block", "dodge", "cast", "none"]),
    indexOf(["slam", "sweep", "counter", "fireball", "heal", "guard", "none"])
  ];
  const ANY_SYMBOL = [false, false, false, false];
  const SIZES = [1, 1, 1, 1];
  const EXPECTED = [
    "a number",
    "a number",
    "one of attack, block, dodge, cast, none",
    "one of slam, sweep, counter, fireball, heal, guard, none"
  ];
  const FIRST_DIRECTION = [0, 0, 0, 0, 0];
  const DIRECTIONS = [0];
  const KNOWN_FEATURES = "boss_hp, player_hp, last_action, last_move";
  const NUMERAL_COUNT = 0;
  const NUMERALS = [0];
  const NUMERAL_SYMBOLS = [""];
  const GOALS = indexOf(["Move"]);
  const GOAL_NAMES = ["Move"];
  const KNOWN_GOALS = "Move";
  const KNOWN_PLANS = ["slam, sweep, counter, fireball, heal, guard"];
  const FIRST_PLAN = [0, 6];
  const FIRST_CELL = [0, 54];
  const UNITS_PER_REWARD = [1024];
  const RANDOM_LOSS = [117];
  const PLAYER_SPREAD = [58];
  const PRIOR_COUNT = [407];
  const PLANS = indexOf(["slam", "sweep", "counter", "fireball", "heal", "guard"]);
  const PLAN_IDS = ["slam", "sweep", "counter", "fireball", "heal", "guard"];
  const COOLDOWNS = [0, 0, 0, 0, 0, 0];
  const MAX_REPEATS = [0, 0, 0, 0, 0, 0];
  const LAYERS = [0, 0, 0, 0, 0, 0];
  const CONTEXTS = [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 3, 4, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 5, 6, 6, 6, 6, 6, 6, 7, 8, 8, 8, 8, 8, 8];
  const FIRST_ENTRY = [
    0,
    6,
    12,
    18,
    24,
    30,
    36,
    42,
    48,
    54,
    60,
    66,
    72,
    78,
    84,
    90,
    96,
    102,
    108,
    114,
    120,
    126,
    132,
    138,
    144,
    150,
    156,
    162,
    168,
    174,
    180,
    186,
    192,
    198,
    204,
    210,
    216,
    222,
    228,
    234,
    240,
    246,
    252,
    258,
    264,
    270,
    276,
    282,
    288,
    294,
    300,
    306,
    312,
    318,
    324,
    330
  ];
  const ADVANTAGES = [
    -26,
    27,
    -23,
    88,
    -41,
    -25,
    -87,
    87,
    -15,
    44,
    -54,
    20,
    -64,
    13,
    33,
    -4,
    93,
    -9,
    -52,
    9,
    -8,
    15,
    60,
    25,
    -86,
    2,
    33,
    9,
    205,
    16,
    -33,
    -7,
    5,
    -6,
    161,
    14,
    -88,
    14,
    -14,
    -3,
    139,
    4,
    -82,
    65,
    -10,
    31,
    29,
    -9,
    -113,
    28,
    29,
    20,
    114,
    -9,
    -88,
    22,
    4,
    6,
    120,
    -11,
    -114,
    17,
    69,
    -3,
    211,
    0,
    -41,
    11,
    4,
    -4,
    110,
    4,
    -58,
    6,
    41,
    -11,
    168,
    -3,
    -60,
    -38,
    132,
    -66,
    267,
    -40,
    54,
    -72,
    -22,
    30,
    8,
    19,
    23,
    -57,
    112,
    43,
    -95,
    -28,
    50,
    -59,
    26,
    34,
    -89,
    7,
    -5,
    -87,
    -2,
    51,
    202,
    38,
    21,
    -80,
    17,
    28,
    10,
    16,
    2,
    -88,
    24,
    21,
    123,
    29,
    -15,
    -99,
    42,
    25,
    193,
    28,
    -9,
    -82,
    41,
    42,
    105,
    10,
    32,
    -66,
    -13,
    10,
    107,
    26,
    7,
    -60,
    30,
    6,
    58,
    14,
    39,
    -72,
    17,
    -10,
    87,
    10,
    -6,
    -144,
    49,
    54,
    303,
    19,
    -33,
    -142,
    102,
    51,
    318,
    -4,
    46,
    -82,
    2,
    54,
    141,
    -14,
    27,
    -85,
    48,
    45,
    148,
    -30,
    80,
    -151,
    13,
    97,
    334,
    -62,
    41,
    -150,
    94,
    145,
    339,
    -89,
    33,
    107,
    -161,
    72,
    2,
    -18,
    124,
    34,
    -177,
    43,
    -93,
    8,
    4,
    80,
    -166,
    98,
    -32,
    0,
    -30,
    37,
    -136,
    39,
    -53,
    119,
    26,
    46,
    -202,
    204,
    -116,
    -22,
    -13,
    29,
    -162,
    50,
    172,
    -17,
    -23,
    22,
    -135,
    43,
    -28,
    146,
    12,
    63,
    -134,
    73,
    18,
    -1,
    1,
    106,
    -134,
    124,
    -38,
    -26,
    -8,
    114,
    -125,
    98,
    -47,
    -16,
    3,
    67,
    -90,
    60,
    0,
    -5,
    -26,
    58,
    -102,
    72,
    153,
    8,
    -62,
    31,
    -82,
    60,
    352,
    26,
    -31,
    39,
    -103,
    81,
    320,
    3,
    -46,
    56,
    -94,
    22,
    496,
    -11,
    -85,
    48,
    -34,
    30,
    358,
    -23,
    -20,
    78,
    -92,
    101,
    327,
    -65,
    133,
    72,
    -119,
    6,
    -242,
    149,
    73,
    -2,
    -81,
    71,
    -2,
    -35,
    98,
    5,
    -104,
    66,
    -44,
    -9,
    59,
    -12,
    -99,
    83,
    5,
    -8,
    43,
    -48,
    -68,
    77,
    143,
    4,
    71,
    -62,
    -50,
    53,
    150,
    -5,
    113,
    -157,
    -58,
    184,
    371,
    -44
  ];
  const REWARDS = [
    20,
    54,
    12,
    55,
    68,
    -7,
    -13,
    65,
    18,
    41,
    60,
    11,
    49,
    79,
    29,
    78,
    134,
    10,
    57,
    32,
    36,
    51,
    129,
    5,
    66,
    34,
    50,
    46,
    180,
    11,
    80,
    51,
    54,
    39,
    160,
    16,
    -5,
    37,
    31,
    41,
    118,
    0,
    -1,
    53,
    37,
    46,
    35,
    -14,
    -18,
    38,
    59,
    40,
    92,
    -24,
    13,
    55,
    13,
    36,
    120,
    9,
    -7,
    37,
    33,
    29,
    140,
    6,
    86,
    71,
    18,
    37,
    170,
    24,
    74,
    77,
    21,
    38,
    192,
    23,
    -8,
    18,
    55,
    25,
    130,
    -25,
    70,
    23,
    24,
    65,
    53,
    13,
    81,
    14,
    73,
    103,
    -5,
    -12,
    91,
    9,
    59,
    98,
    -15,
    6,
    73,
    -9,
    14,
    67,
    168,
    7,
    83,
    -4,
    60,
    74,
    59,
    8,
    59,
    -6,
    44,
    77,
    145,
    4,
    60,
    -11,
    54,
    71,
    148,
    6,
    72,
    1,
    31,
    67,
    108,
    -1,
    93,
    28,
    58,
    83,
    173,
    18,
    93,
    45,
    35,
    83,
    170,
    16,
    97,
    33,
    71,
    77,
    167,
    20,
    10,
    2,
    20,
    69,
    129,
    -15,
    -16,
    3,
    17,
    45,
    124,
    -40,
    79,
    41,
    50,
    51,
    156,
    3,
    69,
    44,
    66,
    46,
    149,
    -3,
    72,
    12,
    2,
    45,
    129,
    -30,
    23,
    14,
    40,
    55,
    130,
    -42,
    26,
    45,
    -67,
    35,
    -15,
    -54,
    70,
    11,
    -74,
    86,
    -54,
    -41,
    28,
    55,
    -69,
    112,
    -29,
    -41,
    -1,
    10,
    -57,
    62,
    -37,
    -2,
    39,
    32,
    -84,
    162,
    -62,
    -55,
    12,
    13,
    -67,
    86,
    59,
    -50,
    -1,
    16,
    -56,
    39,
    -25,
    20,
    19,
    40,
    -52,
    81,
    16,
    -10,
    22,
    92,
    -61,
    88,
    -12,
    -21,
    14,
    78,
    -57,
    70,
    -43,
    -16,
    10,
    83,
    -42,
    69,
    5,
    -9,
    11,
    49,
    -46,
    79,
    128,
    -12,
    -48,
    -9,
    -68,
    21,
    106,
    -53,
    -33,
    1,
    -81,
    51,
    103,
    -53,
    -39,
    32,
    -62,
    4,
    134,
    -60,
    -66,
    14,
    -52,
    11,
    111,
    -50,
    -5,
    46,
    -38,
    71,
    138,
    -48,
    30,
    10,
    -64,
    40,
    -86,
    2,
    122,
    49,
    -16,
    82,
    54,
    -7,
    67,
    10,
    -15,
    83,
    39,
    -3,
    76,
    7,
    -18,
    92,
    60,
    -4,
    67,
    2,
    -31,
    98,
    108,
    -13,
    124,
    2,
    -19,
    107,
    167,
    14,
    45,
    -38,
    -68,
    76,
    128,
    -79
  ];
  const STEPS = [[], [], [], [], [], []];
  const EXACT_INTEGERS = 9007199254740992;
  const VECTOR_STEPS = 262144;
  const ONE = 256;
  const PRIME = 2147483647;
  const LARGEST = 999999999999;
  const KEPT_BY_DECISION = 251;
  const KEPT_BY_MATCH = 235;
  const RECENT = 32;
  const FINE = 4096;
  const MOST_HANDICAP = 10240;
  const MOST_BUDGET = 10240;
  class Values {
    given = Array.from({ length: FEATURE_COUNT }, () => false);
    numbers = Array.from({ length: COLUMN_COUNT }, () => 0);
    symbols = Array.from({ length: FEATURE_COUNT }, () => "");
    error = "";
    _feature = 0;
    _count = 0;
    _items = Array.from({ length: LONGEST_LIST }, () => 0);
    clear() {
      this.error = "";
      for (let feature = 0; feature < FEATURE_COUNT; feature++) {
        this.given[feature] = false;
      }
    }
    unset(name) {
      this._feature = FEATURES.get(name) ?? -1;
      if (this._feature >= 0) {
        this.given[this._feature] = false;
      } else if (this.error === "") {
        this.error = "unknown feature '" + name + "'; known: " + KNOWN_FEATURES;
      }
    }
    open(name, isList) {
      this.unset(name);
      this._count = 0;
      if (this._feature < 0) {
        return;
      }
      if (isList && KINDS[this._feature] < SET_KIND) {
        this.refuse("a list");
        return;
      }
      for (let column = FIRST_COLUMN[this._feature]; column < FIRST_COLUMN[this._feature + 1]; column++) {
        this.numbers[column] = 0;
      }
    }
    addNumber(value) {
      if (this._feature < 0) {
        return;
      }
      let kind = KINDS[this._feature];
      if (!(value > MISSING && value <= -MISSING)) {
        this.refuse("a number that is not finite");
      } else if (kind === NUMBER_KIND) {
        this.numbers[FIRST_COLUMN[this._feature]] = value;
      } else if (kind >= POSITION_KIND) {
        this._items[Math.min(this._count, LONGEST_LIST - 1)] = value;
        this._count += 1;
      } else if (Math.abs(value) >= EXACT_INTEGERS) {
        this.refuse("a number that should be sent as text");
      } else {
        this._addNumeral(value);
      }
    }
    addFlag(value) {
      if (value) {
        this.addText("true");
      } else {
        this.addText("false");
      }
    }
    addText(value) {
      if (this._feature < 0) {
        return;
      }
      let kind = KINDS[this._feature];
      let first = FIRST_COLUMN[this._feature];
      let code = SYMBOLS[this._feature].get(value) ?? -1;
      if (code < 0 && !ANY_SYMBOL[this._feature]) {
        this.refuse("'" + value + "'");
      } else if (kind === BOOLEAN_KIND) {
        this.numbers[first] = code % 2;
      } else if (kind !== SET_KIND) {
        this.numbers[first] = code;
        this.symbols[this._feature] = value;
      } else if (code >= 0 && first + 1 + code < FIRST_COLUMN[this._feature + 1]) {
        this.numbers[first + 1 + code] = 1;
      }
    }
    close() {
      if (this._feature < 0) {
        return;
      }
      let kind = KINDS[this._feature];
      if (kind >= POSITION_KIND && this._count !== SIZES[this._feature]) {
        this.refuse(String(this._count));
        return;
      }
      if (kind === POSITION_KIND) {
        for (let axis = 0; axis < this._count; axis++) {
          this.numbers[FIRST_COLUMN[this._feature] + axis] = this._items[axis];
        }
      } else if (kind === VECTOR_KIND) {
        this._project();
      }
      if (this._feature >= 0) {
        this.given[this._feature] = true;
      }
    }
    refuse(found) {
      if (this._feature >= 0 && this.error === "") {
        this.error = FEATURE_NAMES[this._feature] + ": expected " + EXPECTED[this._feature] + ", but found " + found;
      }
      this._feature = -1;
    }
    // Languages write fractions differently, so one that no rule names is written in binary.
    _addNumeral(value) {
      for (let numeral = 0; numeral < NUMERAL_COUNT; numeral++) {
        if (NUMERALS[numeral] === value) {
          this.addText(NUMERAL_SYMBOLS[numeral]);
          return;
        }
      }
      for (let doublings = 0; doublings < 1075; doublings++) {
        if (Math.trunc(value) === value) {
          if (doublings === 0) {
            this.addText(String(Math.trunc(value)));
          } else {
            this.addText(String(Math.trunc(value)) + "/2^" + String(doublings));
          }
          return;
        }
        value *= 2;
      }
    }
    // Takes a vector's cosines. Sums are of integers, which every machine adds alike.
    _project() {
      let largest = 0;
      for (let position = 0; position < this._count; position++) {
        largest = Math.max(largest, Math.abs(this._items[position]));
      }
      if (largest === 0) {
        this.refuse("only zeros");
        return;
      }
      let first = FIRST_COLUMN[this._feature] + 1;
      for (let column = first; column < FIRST_COLUMN[this._feature + 1]; column++) {
        let start = FIRST_DIRECTION[this._feature] + (column - first) * this._count;
        let product = 0;
        let own = 0;
        let other = 0;
        for (let axis = 0; axis < this._count; axis++) {
          let item = Math.trunc(this._items[axis] / largest * VECTOR_STEPS);
          product += item * DIRECTIONS[start + axis];
          own += item * item;
          other += DIRECTIONS[start + axis] * DIRECTIONS[start + axis];
        }
        this.numbers[column] = product / Math.sqrt(own * other);
      }
    }
  }
  class ReadOption {
    id = "";
    plan = "";
    features = new Values();
  }
  class SavedText {
    text = "";
    checksum = 0;
    reading = false;
    _position = 0;
    begin(start, isReading) {
      this.text = start;
      this.checksum = 1;
      this.reading = isReading;
      this._position = 0;
    }
    // Writes the value and returns it, or returns the one that is read.
    field(value, low, high) {
      if (this.reading) {
        value = Math.min(Math.max(this._read(), low), high);
      } else {
        this.text = this.text + " " + String(value);
      }
      this.checksum = (this.checksum * 48271 + value % PRIME + PRIME) % PRIME;
      return value;
    }
    _read() {
      let value = -1;
      let signum = 1;
      for (let position = this._position; position < this.text.length; position++) {
        let code = this.text.charCodeAt(position);
        this._position = position + 1;
        if (code >= 48 && code <= 57) {
          value = Math.min(Math.max(value, 0) * 10 + code - 48, LARGEST);
        } else if (value >= 0) {
          return signum * value;
        } else if (code === 45) {
          signum = -1;
        }
      }
      return signum * value;
    }
  }
  class Correction {
    _sums = Array.from({ length: CELL_COUNT }, () => 0);
    _counts = Array.from({ length: CELL_COUNT }, () => 0);
    _reported = 0;
    _goals = Array.from({ length: RECENT }, () => 0);
    _contexts = Array.from({ length: RECENT }, () => 0);
    _plans = Array.from({ length: RECENT }, () => 0);
    // The context's mean is shrunk towards that of the other contexts.
    mean(goal, context, plan) {
      let whole = this._cell(goal, 0, plan);
      let part = this._cell(goal, context, plan);
      let prior = PRIOR_COUNT[goal];
      let general = Math.trunc(this._sums[whole] / (this._counts[whole] + prior));
      return Math.trunc((this._sums[part] + general * prior) / (this._counts[part] + prior));
    }
    // How far off the mean may be.
    uncertainty(goal, context, plan) {
      let count = this._counts[this._cell(goal, context, plan)];
      return Math.trunc(PLAYER_SPREAD[goal] * PRIOR_COUNT[goal] / (count + PRIOR_COUNT[goal]));
    }
    // Counts a decision, at its first report.
    begin(goal, context, plan, expected) {
      for (let other = FIRST_PLAN[goal]; other < FIRST_PLAN[goal + 1]; other++) {
        this._forget(this._cell(goal, 0, other), KEPT_BY_DECISION);
        this._forget(this._cell(goal, context, other), KEPT_BY_DECISION);
      }
      let slot = this._reported % RECENT;
      this._goals[slot] = goal;
      this._contexts[slot] = context;
      this._plans[slot] = plan;
      this._reported += 1;
      this._add(slot, -expected * ONE, ONE);
    }
    pay(reward) {
      let slot = (this._reported + RECENT - 1) % RECENT;
      this._add(slot, Math.trunc(reward * UNITS_PER_REWARD[this._goals[slot]]) * ONE, 0);
    }
    end(finalReward) {
      let sharing = Math.min(this._reported, RECENT);
      for (let slot = 0; slot < sharing; slot++) {
        let units = Math.trunc(finalReward * UNITS_PER_REWARD[this._goals[slot]]);
        this._add(slot, Math.trunc(units * ONE / sharing), 0);
      }
      this._reported = 0;
      for (let cell = 0; cell < CELL_COUNT; cell++) {
        this._forget(cell, KEPT_BY_MATCH);
      }
    }
    transfer(record) {
      for (let cell = 0; cell < CELL_COUNT; cell++) {
        this._sums[cell] = record.field(this._sums[cell], -LARGEST, LARGEST);
        this._counts[cell] = record.field(this._counts[cell], 0, LARGEST);
      }
      this._reported = record.field(this._reported, 0, LARGEST);
      for (let slot = 0; slot < Math.min(this._reported, RECENT); slot++) {
        this._goals[slot] = record.field(this._goals[slot], 0, GOAL_COUNT - 1);
        this._contexts[slot] = record.field(this._contexts[slot], 0, CELL_COUNT);
        this._plans[slot] = record.field(this._plans[slot], 0, PLAN_COUNT - 1);
      }
    }
    // In a case base with more plans than fit a save, some share a cell.
    _cell(goal, context, plan) {
      let plans = FIRST_PLAN[goal + 1] - FIRST_PLAN[goal];
      return (FIRST_CELL[goal] + context * plans + Math.abs(plan - FIRST_PLAN[goal])) % CELL_COUNT;
    }
    _add(slot, amount, count) {
      for (let row = 0; row < 2; row++) {
        let cell = this._cell(this._goals[slot], row * this._contexts[slot], this._plans[slot]);
        this._sums[cell] = Math.min(Math.max(this._sums[cell] + amount, -LARGEST), LARGEST);
        this._counts[cell] += count;
      }
    }
    _forget(cell, kept) {
      this._sums[cell] = Math.trunc(this._sums[cell] * kept / ONE);
      this._counts[cell] = Math.trunc(this._counts[cell] * kept / ONE);
    }
  }
  class Chooser {
    error = "";
    chosenPlan = 0;
    chosenOption = 0;
    _rules = new Rules();
    _layers = Array.from({ length: LAYER_COUNT }, () => new Values());
    _correction = new Correction();
    _record = new SavedText();
    _random = 0;
    _adapting = 0;
    _target = 0;
    _matches = 0;
    _handicap = 0;
    _budget = 0;
    _waits = Array.from({ length: PLAN_COUNT }, () => 0);
    _repeats = Array.from({ length: PLAN_COUNT }, () => 0);
    _stage = 0;
    _lastGoal = 0;
    _lastContext = 0;
    _lastReward = 0;
    _goal = 0;
    _allowed = Array.from({ length: PLAN_COUNT }, () => false);
    _draws = Array.from({ length: PLAN_COUNT }, () => 0);
    _layer = 0;
    _rule = 0;
    _yielding = false;
    _lowest = 0;
    _ties = 0;
    _bestScore = 0;
    _bestPlan = 0;
    _bestOption = 0;
    _bestRule = 0;
    start(randomSeed) {
      this._fillLayers();
      this._target = FINE;
      let state = (randomSeed % PRIME + PRIME) % PRIME;
      for (let step = 1; step < 5; step++) {
        state = ((state + step) * 48271 + state % 65521 * (state % 32749)) % (PRIME - 1);
      }
      this._random = state + 1;
    }
    aim(winRate) {
      this.error = "";
      if (!(winRate >= 0 && winRate <= 1)) {
        this.error = "win_rate: expected a share from 0 to 1";
        return;
      }
      let target = Math.trunc(winRate * FINE);
      if (target === FINE) {
        this._handicap = 0;
      } else if (this._target === FINE) {
        this._handicap = Math.trunc((FINE - target) * 5 / 4);
        this._matches = 0;
      }
      this._target = target;
    }
    // Starts a choice. If it is restricted, only the plans that are then allowed are on offer.
    begin(goal, restricted) {
      this.error = "";
      this._goal = GOALS.get(goal) ?? -1;
      if (this._goal < 0) {
        this.error = "unknown goal '" + goal + "'; known: " + KNOWN_GOALS;
        return;
      }
      for (let plan = FIRST_PLAN[this._goal]; plan < FIRST_PLAN[this._goal + 1]; plan++) {
        this._allowed[plan] = !restricted;
      }
    }
    allow(planId) {
      if (this.error === "") {
        let plan = this._planNamed(planId);
        if (plan >= 0) {
          this._allowed[plan] = true;
        }
      }
    }
    choose(situation, amongOptions, options) {
      if (this.error === "" && situation.error !== "") {
        this.error = "situation: " + situation.error;
      }
      if (this.error !== "") {
        return;
      }
      let before = this._random;
      for (let plan = FIRST_PLAN[this._goal]; plan < FIRST_PLAN[this._goal + 1]; plan++) {
        this._draws[plan] = this._adapting * (this._draw(ONE) - this._draw(ONE));
      }
      this._yielding = false;
      this._scan(situation, amongOptions, options);
      if (this.error === "" && this._ties === 0) {
        this.error = "no plan applies for goal '" + GOAL_NAMES[this._goal] + "'";
      }
      if (this.error !== "") {
        this._random = before;
        return;
      }
      if (this._handicap > 0) {
        this._budget = Math.min(this._budget + this._draw(2 * this._handicap), MOST_BUDGET);
        let best = this._bestScore;
        this._lowest = best - Math.trunc(this._budget * RANDOM_LOSS[this._goal] / FINE);
        this._yielding = true;
        this._scan(situation, amongOptions, options);
        this._budget -= Math.trunc((best + this._bestScore) * FINE / RANDOM_LOSS[this._goal]);
      }
      this._commit();
    }
    report(reward) {
      this._checkReward("reward", reward);
      if (this.error === "" && this._stage === 0) {
        this.error = "there is no decision to report: choose a plan first";
      }
      if (this.error !== "") {
        return;
      }
      if (this._stage === 1) {
        this._correction.begin(this._lastGoal, this._lastContext, this.chosenPlan, this._lastReward);
      }
      this._correction.pay(reward);
      this._stage = 2;
      this._adapting = 1;
    }
    end(finalReward) {
      this._checkReward("final_reward", finalReward);
      if (this.error !== "") {
        return;
      }
      this._correction.end(finalReward);
      this._stage = 0;
      for (let plan = 0; plan < PLAN_COUNT; plan++) {
        this._waits[plan] = 0;
        this._repeats[plan] = 0;
      }
      if (this._target < FINE) {
        let excess = -this._target;
        if (finalReward > 0) {
          excess += FINE;
        }
        this._handicap = Math.min(Math.max(this._handicap + Math.trunc(excess * 3 / (this._matches + 4)), 0), MOST_HANDICAP);
        this._matches = Math.min(this._matches + 1, 4);
      }
    }
    save() {
      this._record.begin("casemate", false);
      this._record.field(FINGERPRINT, 0, PRIME);
      this._transfer();
      this._record.field(this._record.checksum, 0, PRIME);
      return this._record.text;
    }
    // Only for a new chooser, which is of no use if this is refused.
    restore(saved) {
      this._record.begin(saved, true);
      if (this._record.field(0, 0, PRIME) !== FINGERPRINT) {
        this.error = "this was not saved by this opponent: a save fits only the file that made it";
        return;
      }
      this._transfer();
      let checksum = this._record.checksum;
      if (this._record.field(0, -1, PRIME) !== checksum) {
        this.error = "the save is damaged or cut short";
      }
    }
    _transfer() {
      this._random = this._record.field(this._random, 1, PRIME - 1);
      this._adapting = this._record.field(this._adapting, 0, 1);
      this._target = this._record.field(this._target, 0, FINE);
      this._matches = this._record.field(this._matches, 0, 4);
      this._handicap = this._record.field(this._handicap, 0, MOST_HANDICAP);
      this._budget = this._record.field(this._budget, 0, MOST_BUDGET);
      this._stage = this._record.field(this._stage, 0, 2);
      this._lastGoal = this._record.field(this._lastGoal, 0, GOAL_COUNT - 1);
      this._lastContext = this._record.field(this._lastContext, 0, CELL_COUNT);
      this._lastReward = this._record.field(this._lastReward, -PRIME, PRIME);
      this.chosenPlan = this._record.field(this.chosenPlan, 0, PLAN_COUNT - 1);
      for (let plan = 0; plan < PLAN_COUNT; plan++) {
        if (COOLDOWNS[plan] > 0) {
          this._waits[plan] = this._record.field(this._waits[plan], 0, COOLDOWNS[plan]);
        }
        if (MAX_REPEATS[plan] > 0) {
          this._repeats[plan] = this._record.field(this._repeats[plan], 0, MAX_REPEATS[plan]);
        }
      }
      this._correction.transfer(this._record);
    }
    // The features' defaults, and the plans' fixed features.
    _fillLayers() {
    }
    _checkReward(name, reward) {
      this.error = "";
      if (!(reward >= LOWEST_REWARD && reward <= HIGHEST_REWARD)) {
        this.error = name + ": it is outside the case base's reward_range " + REWARD_RANGE;
      }
    }
    // From 0 to just below the count, by Park and Miller's minimal standard generator.
    _draw(count) {
      this._random = this._random * 48271 % PRIME;
      return this._random % count;
    }
    _planNamed(planId) {
      let plan = PLANS.get(planId) ?? -1;
      if (plan >= FIRST_PLAN[this._goal] && plan < FIRST_PLAN[this._goal + 1]) {
        return plan;
      }
      let goal = GOAL_NAMES[this._goal];
      this.error = "for goal '" + goal + "', unknown plan '" + planId + "'; known: " + KNOWN_PLANS[this._goal];
      return -1;
    }
    // A rule has a value for each plan, so only what a plan requires sees its fixed features.
    _scan(situation, amongOptions, options) {
      this._ties = 0;
      let first = FIRST_PLAN[this._goal];
      if (!amongOptions) {
        this._look(situation, 0);
        this._rule = this._rules.ruleFor(this._goal);
        for (let plan = first; plan < FIRST_PLAN[this._goal + 1]; plan++) {
          if (this._isReady(plan)) {
            if (this._layer !== LAYERS[plan]) {
              this._look(situation, LAYERS[plan]);
            }
            this._consider(plan, -1);
          }
        }
      }
      for (let position = 0; position < options.length; position++) {
        let named = first;
        if (options[position].plan !== "" || FIRST_PLAN[this._goal + 1] > first + 1) {
          named = this._planNamed(options[position].plan);
        }
        if (options[position].features.error !== "") {
          this.error = options[position].features.error;
        }
        if (this.error !== "") {
          this.error = "option '" + options[position].id + "': " + this.error;
          return;
        }
        if (this._isReady(named)) {
          this._look(situation, 0);
          this._overlay(options[position].features);
          this._rule = this._rules.ruleFor(this._goal);
          if (LAYERS[named] > 0) {
            this._look(situation, LAYERS[named]);
            this._overlay(options[position].features);
          }
          this._consider(named, position);
        }
      }
    }
    _isReady(plan) {
      let rested = MAX_REPEATS[plan] === 0 || this._repeats[plan] < MAX_REPEATS[plan];
      return this._allowed[plan] && this._waits[plan] === 0 && rested;
    }
    _look(situation, layer) {
      for (let column = 0; column < COLUMN_COUNT; column++) {
        this._rules.numbers[column] = MISSING;
      }
      for (let feature = 0; feature < FEATURE_COUNT; feature++) {
        this._rules.symbols[feature] = "";
      }
      this._overlay(this._layers[0]);
      this._overlay(situation);
      if (layer > 0) {
        this._overlay(this._layers[layer]);
      }
      this._layer = layer;
    }
    _overlay(values) {
      for (let feature = 0; feature < FEATURE_COUNT; feature++) {
        if (values.given[feature]) {
          this._rules.symbols[feature] = values.symbols[feature];
          for (let column = FIRST_COLUMN[feature]; column < FIRST_COLUMN[feature + 1]; column++) {
            this._rules.numbers[column] = values.numbers[column];
          }
        }
      }
    }
    // Keeps the highest score or, when yielding, the lowest that the budget pays for. Ties are drawn.
    _consider(plan, option) {
      if (!this._rules.applies(plan)) {
        return;
      }
      let score = ADVANTAGES[FIRST_ENTRY[this._rule] + plan - FIRST_PLAN[this._goal]];
      if (this._adapting > 0) {
        let context = CONTEXTS[this._rule];
        score += this._correction.mean(this._goal, context, plan);
        score += Math.trunc(this._draws[plan] * this._correction.uncertainty(this._goal, context, plan) / ONE);
      }
      if (this._yielding) {
        if (score < this._lowest) {
          return;
        }
        score = -score;
      }
      if (this._ties === 0 || score > this._bestScore) {
        this._ties = 1;
      } else if (score === this._bestScore) {
        this._ties += 1;
        if (this._draw(this._ties) > 0) {
          return;
        }
      } else {
        return;
      }
      this._bestScore = score;
      this._bestPlan = plan;
      this._bestOption = option;
      this._bestRule = this._rule;
    }
    _commit() {
      let first = FIRST_PLAN[this._goal];
      this.chosenPlan = this._bestPlan;
      this.chosenOption = this._bestOption;
      this._stage = 1;
      this._lastGoal = this._goal;
      this._lastContext = CONTEXTS[this._bestRule];
      this._lastReward = REWARDS[FIRST_ENTRY[this._bestRule] + this._bestPlan - first];
      for (let plan = first; plan < FIRST_PLAN[this._goal + 1]; plan++) {
        if (plan === this._bestPlan) {
          this._waits[plan] = COOLDOWNS[plan];
          this._repeats[plan] = Math.min(this._repeats[plan] + 1, MAX_REPEATS[plan]);
        } else {
          this._waits[plan] = Math.max(this._waits[plan] - 1, 0);
          this._repeats[plan] = 0;
        }
      }
    }
  }
  function indexOf(texts) {
    return new Map(texts.map((text, position) => [text, position]));
  }
  class NoPlanApplies extends Error {
  }
  function read(values, features) {
    values.clear();
    for (const name of Object.keys(features ?? {})) {
      let value = features[name];
      if (value === null || value === void 0) {
        values.unset(name);
        continue;
      }
      if (typeof value === "object" && "x" in value && "y" in value) {
        value = "z" in value ? [value.x, value.y, value.z] : [value.x, value.y];
      }
      const isList = typeof value === "object" && Symbol.iterator in value;
      values.open(name, isList);
      for (const item of isList ? value : [value]) {
        if (typeof item === "string") values.addText(item);
        else if (typeof item === "boolean") values.addFlag(item);
        else if (typeof item === "number") values.addNumber(item);
        else values.refuse(typeof item);
      }
      values.close();
    }
    return values;
  }
  class Opponent {
    /** The option that the last choice took, if it had options. */
    optionId = void 0;
    chooser = new Chooser();
    situation = new Values();
    constructor({ seed = 0, winRate = 1 } = {}) {
      if (!Number.isSafeInteger(seed)) throw new Error("seed: expected a whole number below 2^53");
      this.chooser.start(seed);
      this.setWinRate(winRate);
    }
    /** The share of matches to win. 1: as many as possible. */
    setWinRate(winRate) {
      this.chooser.aim(winRate);
      this.check();
    }
    /** The chosen plan's id. */
    choose(goal, situation, planIds, options) {
      this.chooser.begin(goal, planIds != null);
      for (const planId of planIds ?? []) this.chooser.allow(planId);
      const offered = (options ?? []).map((given) => {
        const option = new ReadOption();
        option.id = given.id;
        option.plan = given.plan ?? "";
        read(option.features, given.features);
        return option;
      });
      this.chooser.choose(read(this.situation, situation), options != null, offered);
      this.check();
      this.optionId = offered[this.chooser.chosenOption]?.id;
      return PLAN_IDS[this.chooser.chosenPlan];
    }
    /** Pays the last choice. The opponent adapts to its player from the choices that are reported. */
    report(reward = 0) {
      this.chooser.report(reward);
      this.check();
    }
    /** Ends the match, which is won if the reward is positive. Cooldowns start afresh. */
    end(finalReward = 0) {
      this.chooser.end(finalReward);
      this.check();
    }
    save() {
      return this.chooser.save();
    }
    static load(saved) {
      const opponent = new Opponent();
      opponent.chooser.restore(saved);
      opponent.check();
      return opponent;
    }
    static steps(planId) {
      const steps = STEPS[PLANS.get(planId) ?? -1];
      if (!steps) throw new Error("unknown plan '" + planId + "'");
      return steps;
    }
    check() {
      const error = this.chooser.error;
      if (error) throw new (error.startsWith("no plan applies") ? NoPlanApplies : Error)(error);
    }
  }
  return __toCommonJS(boss_exports);
})();
