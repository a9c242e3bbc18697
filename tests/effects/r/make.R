# Writes results.json beside this script. Run from its directory: Rscript make.R
# Needs the packages car, emmeans, jsonlite and sandwich. test_effects_against_r.py has the same models.
library(car)
library(emmeans)
library(jsonlite)
library(sandwich)
library(splines)
options(contrasts = c("contr.sum", "contr.poly"))
emm_options(msg.interaction = FALSE)
data <- read.csv("../../model/r/data.csv", stringsAsFactors = TRUE)
data <- transform(data, c = factor(c), year = factor(year))

formulas <- list(
  additive = y ~ g + a + b + c,
  factorial = y ~ g * h + a + b,
  moderated = y ~ g * b + a * b + h,
  three_way = y ~ g * h * b + a,
  switch = y ~ g * c + c * b + a,
  curved = y ~ g * poly(b, 2, raw = TRUE) + log(a) * h,
  spline = y ~ g * ns(b, 2) + h + a,
  nested = y ~ g + g:h + a + b,
  no_intercept = y ~ 0 + g * h + a + b,
  log = log(y) ~ g * h + a * b,
  sqrt = sqrt(y) ~ year + g + a + b
)

to_columns <- function(table, names) setNames(lapply(as.data.frame(table)[names], as.numeric), names(names))

read_summary <- function(grid, ...) {
  table <- summary(grid, infer = TRUE, type = "response", ...)
  names <- c(estimate = attr(table, "estName"), std_error = "SE", ci_low = "lower.CL", ci_high = "upper.CL")
  to_columns(table, c(names, statistic = "t.ratio", p_value = "p.value"))
}

record <- function(formula, errors) {
  data$weight <- if (errors == "weighted") data$w else 1
  model <- eval(bquote(lm(.(formula), data, weights = weight))) # emmeans reads the transformation from the call
  v <- switch(errors, HC3 = vcovHC(model, "HC3"), clustered = vcovCL(model, data$shop, type = "HC1"), vcov(model))
  df <- if (errors == "clustered") nlevels(data$shop) - 1 else df.residual(model)
  by <- intersect(c("h", "c", "year"), all.vars(formula))[1]
  means <- emmeans(model, "g", vcov. = v, df = df, data = data, nesting = NULL)
  within <- emmeans(model, "g", by = by, vcov. = v, df = df, data = data, nesting = NULL)

  # The average slope of b, from a central difference of the model matrix.
  build_matrix <- function(b) model.matrix(delete.response(terms(model)), replace(data, "b", b))
  step <- 1e-5
  gradient <- colMeans(build_matrix(data$b + step) - build_matrix(data$b - step)) / (2 * step)
  # The same on the reference grid. emtrends would take a forward difference, which has fewer correct digits.
  sides <- emmeans(model, "b", by = "g", at = list(b = mean(data$b) + c(-step, step)), vcov. = v, df = df, data = data, nesting = NULL)
  trends <- contrast(sides, list(slope = c(-1, 1) / (2 * step)))

  # Type II takes R's default contrasts, which matter only to a model without an intercept.
  treatment <- lapply(Filter(is.factor, model$model), function(column) "contr.treatment")
  coded <- lm(formula, data, weights = weight, contrasts = treatment)
  coded_v <- switch(errors, HC3 = vcovHC(coded, "HC3"), clustered = vcovCL(coded, data$shop, type = "HC1"), vcov(coded))
  anova <- lapply(c(II = 2, III = 3), function(type) {
    sums <- Anova(if (type == 2) coded else model, type = type)
    tests <- if (type == 2) Anova(coded, vcov. = coded_v) else Anova(model, type = 3, vcov. = v)
    terms <- attr(terms(model), "term.labels")
    list(df = I(sums[terms, "Df"]), sum_sq = I(sums[terms, "Sum Sq"]), statistic = I(tests[terms, "F"]))
  })

  restrictions <- matrix(0, 2, length(coef(coded)), dimnames = list(NULL, names(coef(coded))))
  restrictions[1, c("gnorth", "gwest")] <- c(1, -1)
  restrictions[2, "gwest"] <- 2.5
  wald <- linearHypothesis(coded, restrictions, c(0, 1), vcov. = coded_v, error.df = df)
  list(
    by = by,
    means = read_summary(means)[1:4],
    means_within = read_summary(within)[1:4],
    tukey = read_summary(pairs(means)),
    tukey_within = read_summary(pairs(within)),
    holm = read_summary(pairs(means), adjust = "holm"),
    control = read_summary(contrast(within, "trt.vs.ctrl", ref = 2), adjust = "holm"),
    unadjusted = read_summary(pairs(means), adjust = "none"),
    simple_slopes = to_columns(summary(trends), c(estimate = "estimate", std_error = "SE")),
    average_slope = list(estimate = sum(gradient * coef(model)), std_error = sqrt(drop(gradient %*% v %*% gradient))),
    anova = anova,
    residual_sum_sq = deviance(model),
    r2 = summary(model)$r.squared,
    wald = list(statistic = wald$F[2], p_value = wald$`Pr(>F)`[2])
  )
}

errors <- c("classical", "weighted", "HC3", "clustered")
results <- lapply(formulas, function(formula) sapply(errors, record, formula = formula, simplify = FALSE))
write_json(results, "results.json", digits = I(13), auto_unbox = TRUE, na = "null")
