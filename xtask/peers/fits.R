# Times one of the peers in R on data in memory.
#
#   Rscript fits.R                              prints the versions
#   Rscript fits.R FILE ROWS KIND FORM...       prints a line for each form
#
# FILE holds a table of doubles, column after column. A regression's response is the last column.
# A line holds the least time, and then the answer.

suppressMessages({
  library(conquer)
  library(quantreg)
  library(robustbase)
  library(rrcov)
})

arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) == 0) {
  packages <- c("quantreg", "conquer", "robustbase", "rrcov")
  versions <- sapply(packages, function(name) paste(name, packageVersion(name)))
  cat(paste("R", getRversion(), "with", basename(La_library())), versions, sep = ", ")
  quit()
}

kind <- arguments[3]
values <- readBin(arguments[1], "double", file.size(arguments[1]) / 8)
table <- matrix(values, nrow = as.integer(arguments[2]))
x <- table[, -ncol(table)]
y <- table[, ncol(table)]
design <- cbind(1, x)
if (kind == "indicators") design <- as.matrix.csr(design)
# Twice the level that the largest score of an idle column stays below.
lambda <- sqrt(2 * log(2 * ncol(x)) / nrow(x))

exact <- function(method, tau = 0.5) {
  get(paste0("rq.fit.", method))(design, y, tau = tau)$coefficients
}
fit <- switch(kind,
  exact = exact,
  indicators = exact,
  quantiles = function(method) exact(method, 1:99 / 100),
  errors = function(method) summary(rq(y ~ x, method = method), se = "ker")$coefficients[-1, 2],
  mcp = function(kernel) conquer.reg(x, y, lambda, kernel = kernel, penalty = "mcp")$coeff,
  cv = function(kernel) conquer.cv.reg(x, y, kernel = kernel, penalty = "mcp")$coeff.min,
  lmrob = function(method) lmrob.fit(design, y, lmrob.control(method = method))$coefficients,
  hubert = function(form) getLoadings(PcaHubert(table, k = 10, mcd = form == "MCD"))
)

for (form in arguments[-(1:3)]) {
  times <- c()
  while (length(times) < 3 && sum(times) < 3) {
    set.seed(length(times))
    times <- c(times, system.time(answer <- fit(form))[["elapsed"]])
  }
  cat(sprintf("%.17g", c(min(times), answer)), "\n")
}
