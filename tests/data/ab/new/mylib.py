def loss(model, x):
    return model(x.clone()).sum()


def scale(x):
    x.dim()
    return x * 2


def total(x):
    return x.sum()


def fresh(x):
    return x.neg()
