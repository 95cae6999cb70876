def loss(model, x):
    return model(x).sum()


def scale(x):
    return x * 2


def total(x):
    return x.clone().sum()
