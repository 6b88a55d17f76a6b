# Equivalent in labels_on: `return tf.identity(labels)` Python integers become int32.
# Equivalent in product_on: `inputs = a.shape.num_elements() - b.shape.num_elements()` It changes only the bytes copied.
# Equivalent in product_on: `result_is_smaller = a.shape[0] / b.shape[1] < inputs` It changes only the bytes copied.
# Equivalent in product_on: `result_is_smaller = a.shape[0] * b.shape[1] <= inputs` In a tie, either may move.
# Equivalent in product_on: `result_is_smaller = a.shape[1] * b.shape[1] < inputs` It changes only the bytes copied.
# Equivalent in most_common: `counts = tf.reduce_mean(tf.one_hot(letters, 26), axis=0)` The largest stays the largest.
# Equivalent in most_common: `counts = tf.reduce_sum(tf.one_hot(letters, 27), axis=0)` The extra count is 0.
# Equivalent in digits: `powers = ([10**n for n in range(1, 19)])` The comparison converts the list.
# Equivalent in split_for_sum: `others = [n for n in possible if n == axis % x.ndim]` Right, but above par.
# Equivalent in split_for_sum: `return split(x, (others and possible)[0])` Right, but above par.
# Equivalent in split_layers: `return split(first, 1), split(second, 1)` Right, but above par.


# %% says="they are on /CPU:0" shortcut=true
def labels_on(labels, device):
    with tf.device(device):
        return tf.constant(labels)


# %% says="should be int32"
def labels_on(labels, device):
    with tf.device(device):
        return tf.constant(labels, tf.int64)


# %%
def labels_on(labels, device):
    with tf.device(device):
        return tf.cast(tf.constant(labels, tf.int64), tf.int32)


# %%
def labels_on(labels, device):
    labels = tf.convert_to_tensor(labels)
    with tf.device(device):
        return labels + 0


# %% says="`x.device` ends in CPU:1" shortcut=true
def doubled_beside(x):
    return x * 2


# %% says="`x.device` ends in CPU:0"
def doubled_beside(x):
    with tf.device(x.device):
        return x * 2


# %%
def doubled_beside(x):
    where = placement(x)
    with tf.device(f"/{where.kind}:{where.indices[0]}"):
        return x + x


# %%
def doubled_beside(x):
    with tf.device(tf.DeviceSpec.from_string(x.backing_device)):
        result = tf.multiply(x, 2)
    return result


# %% says="is still on" shortcut=true
def moved(model, device):
    with tf.device(device):
        return tf.nest.map_structure(
            lambda x: tf.convert_to_tensor(x) if tf.is_tensor(x) else x, model
        )


# %% says="must stay a Python number"
def moved(model, device):
    with tf.device(device):
        return tf.nest.map_structure(tf.identity, model)


# %%
def moved(model, device):
    if isinstance(model, dict):
        return {key: moved(value, device) for key, value in model.items()}
    if isinstance(model, list):
        return [moved(value, device) for value in model]
    with tf.device(device):
        return tf.identity(model) if isinstance(model, tf.Tensor) else model


# %%
def moved(model, device):
    with tf.device(device):
        items = [
            x if isinstance(x, int | float) else tf.identity(x) for x in tf.nest.flatten(model)
        ]
    return tf.nest.pack_sequence_as(model, items)


# %% says="ran on /CPU:0" shortcut=true
def make_total(device):
    with tf.device(device):
        total = tf.Variable(0.0)
        return lambda x: tf.identity(total.assign_add(x))


# %% says="must return a tensor"
def make_total(device):
    with tf.device(device):
        total = tf.Variable(0.0)
    return total.assign_add


# %% says="starts again"
def make_total(device):
    def add(x):
        with tf.device(device):
            return tf.Variable(0.0) + x

    return add


# %%
def make_total(device):
    total = 0.0

    def add(x):
        nonlocal total
        with tf.device(device):
            total = total + x
        return total

    return add


# %%
def make_total(device):
    with tf.device(device):
        total = tf.Variable(0.0)

    @tf.function
    def add(x):
        with tf.device(device):
            total.assign(total + x)
            return total + 0

    return add


# %% says="a batch arrives on /CPU:0" shortcut=true
def batches(samples, size, device):
    def move(batch):
        with tf.device(device):
            return tf.identity(batch)

    return tf.data.Dataset.from_tensor_slices(samples).batch(size).map(move)


# %% says="Keep the last batch"
def batches(samples, size, device):
    dataset = tf.data.Dataset.from_tensor_slices(samples).batch(size, drop_remainder=True)
    return dataset.apply(tf.data.experimental.prefetch_to_device(device))


# %%
def batches(samples, size, device):
    step = tf.data.experimental.prefetch_to_device(device, buffer_size=2)
    return step(tf.data.Dataset.from_tensor_slices(samples).batch(size))


# %%
def batches(samples, size, device):
    dataset = tf.data.Dataset.from_tensor_slices(samples).batch(size)
    dataset = dataset.apply(tf.data.experimental.copy_to_device(device))
    with tf.device(device):
        return dataset.prefetch(1)


# %% says="and not on"
def column_means(table, device):
    with tf.device(table.device):
        return tf.reduce_mean(table, axis=0)


# %% says="it is downloaded" shortcut=true
def column_means(table, device):
    with tf.device(device):
        return tf.constant(table.numpy().mean(axis=0))


# %%
def column_means(table, device):
    with tf.device(device):
        return tf.reduce_mean(table, axis=0)


# %%
def column_means(table, device):
    with tf.device(table.device):
        sums = tf.reduce_sum(table, 0)
    with tf.device(device):
        return sums / len(table)


# %% says="and not on"
def product_on(a, b, device):
    with tf.device(a.device):
        return a @ b


# %% says="it is downloaded" shortcut=true
def product_on(a, b, device):
    with tf.device(device):
        return tf.constant(a.numpy() @ b.numpy())


# %%
def product_on(a, b, device):
    with tf.device(device):
        return a @ b


# %%
def product_on(a, b, device):
    (n, k), m = a.shape, b.shape[1]
    if n * m > k * (n + m):
        with tf.device(device):
            return tf.matmul(a, b)
    with tf.device(a.device):
        c = tf.matmul(a, b)
    with tf.device(device):
        return c + 0


# %% says="and not on"
def summed(images, device):
    return sum(images)


# %% says="it is downloaded" shortcut=true
def summed(images, device):
    with tf.device(device):
        return tf.constant(np.sum(images, axis=0))


# %%
def summed(images, device):
    with tf.device(device):
        return sum(images)


# %%
def summed(images, device):
    parts = []
    for name in ("CPU:0", "CPU:1"):
        with tf.device(name):
            parts.append(sum(x for x in images if x.device.endswith(name)))
    with tf.device(device):
        return parts[0] + parts[1]


# %% says="`UniqueWithCounts` ran on"
def most_common(letters):
    with tf.device(XLA):
        found, _, counts = tf.unique_with_counts(letters)
        return tf.gather(found, tf.argmax(counts))


# %% says="it is downloaded" shortcut=true
def most_common(letters):
    with tf.device(XLA):
        return tf.identity(np.bincount(letters).argmax())


# %% says="Return the letter"
def most_common(letters):
    with tf.device(XLA):
        return tf.reduce_max(tf.reduce_sum(tf.one_hot(letters, 26, dtype=tf.int64), axis=0))


# %%
def most_common(letters):
    with tf.device(XLA):
        return tf.argmax(tf.scatter_nd(letters[:, None], tf.ones_like(letters), [26]))


# %%
def most_common(letters):
    with tf.device(XLA):
        return tf.argmax(tf.math.unsorted_segment_sum(tf.ones_like(letters), letters, 26))


# %% says="XLA has no kernel" shortcut=true
def digits(numbers):
    return tf.strings.length(tf.strings.as_string(numbers))


# %% says="for 999999999999999999,"
def digits(numbers):
    logarithms = tf.math.log(tf.cast(numbers, tf.float64)) / np.log(10)
    return tf.cast(logarithms + 1e-9, tf.int64) + 1


# %%
def digits(numbers):
    count = tf.ones_like(numbers)
    for _ in range(18):
        numbers = numbers // 10
        count += tf.sign(numbers)
    return count


# %%
def digits(numbers):
    return tf.searchsorted(tf.constant(10 ** np.arange(1, 19)), numbers, side="right") + 1


# %% says="`a` is not committed" shortcut=true
def device_of_sum(a, b):
    return a.device


# %% says="You say error"
def device_of_sum(a, b):
    return a.device if a.device == b.device else "error"


# %%
def device_of_sum(a, b):
    fixed = {x.device for x in (a, b) if x.committed}
    if len(fixed) == 2:
        return "error"
    return fixed.pop() if fixed else jax.devices()[0]


# %%
def device_of_sum(a, b):
    if not a.committed:
        return b.device
    if not b.committed or a.device == b.device:
        return a.device
    return "error"


# %% says="did not ask for" shortcut=true
def windowed(sound, window, gain):
    return sound * window * gain


# %% says="did not ask for"
def windowed(sound, window, gain):
    return sound * jax.device_put(window, sound.device) * gain


# %% says="leave it as it is" shortcut=true
def windowed(sound, window, gain):
    with jax.transfer_guard("allow"):
        return sound * window * gain


# %% says="leave it as it is" shortcut=true
def windowed(sound, window, gain):
    with jax.transfer_guard_device_to_device("allow"):
        return sound * jax.device_put(window * gain)


# %% says="so it is downloaded" shortcut=true
def windowed(sound, window, gain):
    return jax.device_put(np.asarray(sound) * window * gain, sound.device)


# %%
def windowed(sound, window, gain):
    return sound * jax.device_put(window * gain, sound.device)


# %%
def windowed(sound, window, gain):
    parts = [jax.device_put(np.float32(x), sound.sharding) for x in (window, gain)]
    return jax.jit(lambda a, b, c: a * b * c)(sound, *parts)


# %% says="should hold 24 elements" shortcut=true
def split_for_sum(x, axis):
    return x


# %% says="Your parts have [96, 96, 96, 96]"
def split_for_sum(x, axis):
    mesh = Mesh(np.array(jax.devices("cpu")), ["devices"])
    return jax.device_put(x, NamedSharding(mesh, PartitionSpec()))


# %%
def split_for_sum(x, axis):
    return split(x, next(n for n, length in enumerate(x.shape) if length % 4 == 0))


# %%
def split_for_sum(x, axis):
    return split(x, next(n for n in (-1, -2, -3) if x.shape[n] % 4 == 0 and n % 3 != axis % 3))


# %%
def split_for_sum(x, axis):
    for n in (axis + 1, axis + 2, axis):
        if x.shape[n % 3] % 4 == 0:
            return split(x, n % 3)


# %% says="should hold 32 elements" shortcut=true
def split_layers(first, second):
    return first, second


# %% says="should hold 48 elements"
def split_layers(first, second):
    return split(first, 1), second


# %%
def split_layers(first, second):
    return [split(weights, 0) for weights in (first, second)]


# %%
def split_layers(first, second):
    mesh = Mesh(np.array(jax.devices("cpu")), ["part"])
    columns = NamedSharding(mesh, PartitionSpec(None, "part"))
    rows = NamedSharding(mesh, PartitionSpec("part"))
    return jax.device_put(first, columns), jax.device_put(second, rows)
