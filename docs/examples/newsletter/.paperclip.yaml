schema: paperclip/v1
agents:
  checker:
    budgetMonthlyCents: 500
    inputs:
      env:
        SEARCH_TOKEN:
          kind: secret
          requirement: optional
