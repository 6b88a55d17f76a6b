# %% says="over both axes"
def white_balance(image):
    return image * image.mean() / image.mean(axis=0)


# %% says="has the mean 1" shortcut=true
def white_balance(image):
    return image / image.mean(axis=(0, 1))


# %% says="Compute on the device" shortcut=true
def white_balance(image):
    image = image.get()
    return cp.asarray(image * image.mean() / image.mean(axis=(0, 1)))


# %%
def white_balance(image):
    channels = [image[..., c] * float(image.mean() / image[..., c].mean()) for c in range(3)]
    return cp.stack(channels, axis=-1)


# %%
def white_balance(image):
    means = image.reshape(-1, 3).mean(axis=0)
    return image / means * means.mean()


# %% says="squares of the distances"
def distances(a, b):
    return ((a[:, None] - b) ** 2).sum(axis=2)


# %% says="float32 array of shape (6, 2)"
def distances(a, b):
    return cp.sqrt((a**2).sum(axis=1)[:, None] - 2 * a @ b.T + (b**2).sum(axis=1))


# %% says="with no loop" shortcut=true
def distances(a, b):
    return cp.stack([cp.sqrt(((b - point) ** 2).sum(axis=1)) for point in a])


# %%
def distances(a, b):
    return cp.linalg.norm(a[:, None, :] - b[None, :, :], axis=-1)


# %%
def distances(a, b):
    across, up = a[:, :1] - b[:, 0], a[:, 1:] - b[:, 1]
    return cp.hypot(across, up, out=up)


# %% says="A NaN times 0 is still NaN"
def mean_price(prices):
    return (prices * (prices > 0)).sum() / cp.maximum((prices > 0).sum(), 1)


# %% says="0 divided by 0"
def mean_price(prices):
    return cp.where(prices > 0, prices, 0).sum() / (prices > 0).sum()


# %% says="number of all prices" shortcut=true
def mean_price(prices):
    return cp.where(prices > 0, prices, 0).mean()


# %%
def mean_price(prices):
    known = prices[prices > 0]
    return float(known.mean()) if len(known) else 0


# %%
def mean_price(prices):
    count = cp.count_nonzero(prices > 0)
    return cp.where(count > 0, cp.nan_to_num(prices).clip(0, None).sum() / count, 0)


# %% says="`argmax` gives 0" shortcut=true
def first_loud(sound, level):
    return (cp.abs(sound) > level).argmax()


# %% says="negative sample"
def first_loud(sound, level):
    return cp.where((sound > level).any(), (sound > level).argmax(), -1)


# %% says="very first sample"
def first_loud(sound, level):
    index = (cp.abs(sound) > level).argmax()
    return cp.where(index > 0, index, -1)


# %% says="with no loop" shortcut=true
def first_loud(sound, level):
    return next((i for i, sample in enumerate(sound) if abs(float(sample)) > level), -1)


# %%
def first_loud(sound, level):
    (loud,) = cp.nonzero(abs(sound) > level)
    return loud[0] if loud.size else -1


# %%
def first_loud(sound, level):
    n = len(sound)
    index = cp.where(cp.abs(sound) > level, cp.arange(n), n).min()
    return cp.where(index == n, -1, index)


# %% says="should be float32"
def overdrive(sound, gain):
    return cp.tanh(gain * sound) / np.tanh(gain)


# %% says="changed its input" shortcut=true
def overdrive(sound, gain):
    sound *= gain
    cp.tanh(sound, out=sound)
    sound /= np.tanh(gain)
    return sound


# %%
def overdrive(sound, gain):
    return (cp.tanh(gain * sound) / cp.tanh(gain)).astype(sound.dtype)


# %%
def overdrive(sound, gain):
    result = sound.copy()
    result *= gain
    return cp.divide(cp.tanh(result, out=result), float(np.tanh(gain)), out=result)


# %% says="wraps around" shortcut=true
def encode(text, table):
    return table[text]


# %% says="`len(table) - 1`"
def encode(text, table):
    return cp.where(text > len(table), 63, table[text])


# %%
def encode(text, table):
    longer = cp.full(256, 63, dtype=cp.uint8)
    longer[: len(table)] = table
    return longer[text]


# %%
def encode(text, table):
    result = cp.take(table, cp.minimum(text, len(table) - 1))
    result[text >= len(table)] = 63
    return result


# %% says="keeps only one of them"
def takings(shops, amounts, count):
    totals = cp.zeros(count)
    totals[shops] += amounts
    return totals


# %% says="still needs a total of 0"
def takings(shops, amounts, count):
    return cp.bincount(shops, amounts)


# %% says="with no loop" shortcut=true
def takings(shops, amounts, count):
    return cp.stack([cp.where(shops == shop, amounts, 0).sum() for shop in range(count)])


# %%
def takings(shops, amounts, count):
    return cp.bincount(shops, weights=amounts, minlength=count)


# %%
def takings(shops, amounts, count):
    return ((shops == cp.arange(count)[:, None]) * amounts).sum(axis=1)


# %% says="cannot be negative"
def top_words(counts, k):
    return cp.argsort(-counts, axis=1)[:, :k]


# %% says="must come first" shortcut=true
def top_words(counts, k):
    return cp.argsort(counts, axis=1)[:, -k:]


# %%
def top_words(counts, k):
    return (-counts.astype(cp.int64)).argsort()[:, :k]


# %%
def top_words(counts, k):
    return cp.flip(cp.argsort(counts)[:, -k:], axis=1)


# %% says="the frequency 0 is the strongest" shortcut=true
def pitches(notes, rate):
    return cp.abs(cp.fft.rfft(notes)).argmax(axis=1) * rate / notes.shape[1]


# %% says="round the frequencies down"
def pitches(notes, rate):
    return (cp.abs(cp.fft.rfft(notes))[:, 1:].argmax(axis=1) + 1) * rate // notes.shape[1]


# %% says="one step too low"
def pitches(notes, rate):
    return cp.abs(cp.fft.rfft(notes))[:, 1:].argmax(axis=1) * rate / notes.shape[1]


# %%
def pitches(notes, rate):
    strengths = cp.abs(cp.fft.rfft(notes - notes.mean(axis=1, keepdims=True)))
    return cp.fft.rfftfreq(notes.shape[1], 1 / rate)[strengths.argmax(axis=1)]


# %%
def pitches(notes, rate):
    strengths = abs(cp.fft.rfft(notes))
    strengths[:, 0] = 0
    return cp.argmax(strengths, axis=-1) * (rate / notes.shape[-1])


# %% says="Which of your numbers grow large?"
def moving_average(prices, width):
    totals = cp.concatenate([cp.zeros(1, cp.float32), cp.cumsum(prices)])
    return (totals[width:] - totals[:-width]) / width


# %% says="first window is missing"
def moving_average(prices, width):
    totals = cp.cumsum(prices, dtype=float)
    return ((totals[width:] - totals[:-width]) / width).astype(cp.float32)


# %% says="with no loop" shortcut=true
def moving_average(prices, width):
    count = len(prices) - width + 1
    return sum(prices[start : start + count] for start in range(width)) / width


# %%
def moving_average(prices, width):
    return cp.lib.stride_tricks.sliding_window_view(prices, width).mean(axis=1)


# %%
def moving_average(prices, width):
    return cp.convolve(prices, cp.ones(width, dtype=prices.dtype), mode="valid") / width


# %% says="this input needs 41" shortcut=true
def settle(step, x, tolerance):
    for _ in range(200):
        x = step(x)
    return x


# %% says="change of a single step"
def settle(step, x, tolerance):
    while True:
        before = x
        for _ in range(20):
            x = step(x)
        if cp.abs(x - before).max() <= tolerance:
            return x


# %% says="largest absolute change"
def settle(step, x, tolerance):
    while True:
        before, x = x, step(x)
        if (x - before).max() <= tolerance:
            return x


# %% says="Compute on the device"
def settle(step, x, tolerance):
    while True:
        before, x = x, step(x)
        if np.abs((x - before).get()).max() <= tolerance:
            return x


# %%
def settle(step, x, tolerance):
    while True:
        before, x = x, step(x)
        if float(cp.abs(x - before).max()) <= tolerance:
            return x


# %%
def settle(step, x, tolerance):
    for number in range(1, 10_000):
        following = step(x)
        if number % 20 == 0 and (abs(following - x) <= tolerance).all():
            return following
        x = following


# %% says="is not fused" shortcut=true
def to_screen(light):
    v = light.clip(0, 1)
    return cp.where(v < 0.0031, 12.92 * v, 1.055 * v ** (1 / 2.4) - 0.055)


# %% says="first limit the values"
@cp.fuse()
def to_screen(light):
    return cp.where(light < 0.0031, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


# %%
@cp.fuse
def to_screen(light):
    v = cp.clip(light, 0, 1)
    return cp.where(v >= 0.0031, cp.power(v, 1 / 2.4) * 1.055 - 0.055, v * 12.92)


# %%
@cp.fuse(kernel_name="screen")
def to_screen(light):
    v = cp.where(light > 1, 1, cp.where(light < 0, 0, light))
    return (v < 0.0031) * (12.92 * v) + (v >= 0.0031) * (1.055 * v ** (1 / 2.4) - 0.055)


# %% says="Take fewer rows" shortcut=true
def energy(stars):
    distance = cp.linalg.norm(stars[:, None] - stars, axis=2)
    return cp.where(distance > 0, 1 / distance, 0).sum() / 2


# %% says="at most 40 chunks" shortcut=true
def energy(stars):
    return sum((1 / cp.hypot(*(stars[:i] - stars[i]).T)).sum() for i in range(1, len(stars)))


# %% says="to itself is 0"
def energy(stars):
    chunks = cp.array_split(stars, 25)
    return sum((1 / cp.linalg.norm(chunk[:, None] - stars, axis=2)).sum() for chunk in chunks) / 2


# %% says="each pair twice"
def energy(stars):
    distances = (cp.linalg.norm(c[:, None] - stars, axis=2) for c in cp.array_split(stars, 40))
    return sum(cp.where(d > 0, 1 / d, 0).sum() for d in distances)


# %%
def energy(stars):
    total = 0.0
    for chunk in cp.array_split(stars, 40):
        distance = cp.sqrt(((chunk[:, None] - stars) ** 2).sum(axis=2))
        total += float((1 / distance[distance > 0]).sum())
    return total / 2


# %%
def energy(stars):
    index, parts = cp.arange(len(stars)), []
    for start in range(0, len(stars), 25):
        rows = slice(start, start + 25)
        distance = cp.hypot(stars[rows, :1] - stars[:, 0], stars[rows, 1:] - stars[:, 1])
        parts.append(cp.where(index[rows, None] < index, 1 / distance, 0).sum())
    return sum(parts)


# %% says="inside `with first:`" shortcut=true
def soundtrack(voice, music, mix, first, second):
    return mix(voice(), music())


# %% says="could start before `music` has finished"
def soundtrack(voice, music, mix, first, second):
    with second:
        b = music()
    with first:
        return mix(voice(), b)


# %% says="could start before `music` has finished"
def soundtrack(voice, music, mix, first, second):
    done = second.record()
    with second:
        b = music()
    with first:
        a = voice()
        first.wait_event(done)
        return mix(a, b)


# %% says="waits for the other"
def soundtrack(voice, music, mix, first, second):
    with second:
        b = music()
    first.wait_event(second.record())
    with first:
        return mix(voice(), b)


# %%
def soundtrack(voice, music, mix, first, second):
    with first:
        a = voice()
        with second:
            b = music()
        second.synchronize()
        return mix(a, b)


# %%
def soundtrack(voice, music, mix, first, second):
    done = cp.cuda.Event()
    with second:
        b = music()
        done.record()
    with first:
        a = voice()
        first.wait_event(done)
        return mix(a, b)


# %%
# Equivalent in encode: `return cp.where(text < len(table), table[text], (63))` A Python int keeps the dtype.
# Equivalent in settle: `if cp.abs(x - before).max() < tolerance:` They differ only if a change equals the tolerance exactly.
# Equivalent in to_screen: `return cp.where(v <= 0.0031, 12.92 * v, 1.055 * v ** (1 / 2.4) - 0.055)` The two formulas almost meet there.
